//! The sample of each version, whole, cut and damaged. A sample is never written again.

use std::io::Cursor;

use cuvee_trace::*;

const VERSION_1: &[u8] = include_bytes!("version-1.trace");
const START_BYTES: usize = 12;

fn written(max_bytes: u64, write: impl FnOnce(&mut Writer<&mut Vec<u8>>)) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = Writer::new(&mut file, max_bytes).unwrap();
    writer.event(&Event::Start(Origin::default())).unwrap();
    write(&mut writer);
    writer.finish(&[]).unwrap();
    file
}

fn launch(memory: Vec<Change>, textures: Vec<Texture>) -> Event {
    let shape =
        Shape { grid: [1, 2, 3], block: [4, 5, 6], cluster: [7, 8, 9], dynamic_shared_bytes: 10, cooperative: true };
    Event::Launch(Launch {
        number: 300,
        module: 0,
        kernel: "k".into(),
        shape,
        stack_bytes: 11,
        arguments: vec![12],
        memory,
        textures,
    })
}

#[test]
fn version_1_still_means_the_same() {
    let events: Vec<_> = Reader::new(Cursor::new(VERSION_1)).unwrap().map(Result::unwrap).collect();
    let launches: Vec<_> =
        events.iter().filter_map(|event| if let Event::Launch(launch) = event { Some(launch) } else { None }).collect();
    assert!(matches!(&events[0], Event::Start(origin) if origin.program == "steps" && origin.compute_capability == 80));
    assert_eq!(Vec::from_iter(launches.iter().map(|launch| launch.memory.len())), [1, 4, 2, 2, 4]);
    assert_eq!(
        (&*launches[0].kernel, launches[0].shape.block, launches[0].arguments[8]),
        ("_Z4fillPii", [64, 1, 1], 100)
    );
    assert_eq!(events.last(), Some(&Event::End));
}

/// The sample has only what its program does. This pins the bytes of the rest.
#[test]
fn every_kind_of_event_keeps_its_encoding() {
    let array = Array { size: [1, 2, 3], format: 32, channels: 4, flags: 5, levels: 6 };
    let variable = Kind::Variable { module: 1, name: "v".into() };
    let kinds = [
        Kind::Device,
        Kind::Pinned,
        Kind::Managed,
        Kind::Registered,
        Kind::Mapped,
        Kind::Other,
        variable,
        Kind::Array(array),
    ];
    let pitched = Texels::Pitched { address: 1, format: 2, channels: 3, size: [4, 5], pitch: 6 };
    let textures = [Texels::Array { buffer: 1, level: Some(2) }, pitched].map(|texels| Texture {
        handle: 9,
        texels,
        sampling: None,
    });
    let gap = Gap { number: 1, name: "n".into(), reason: "r".into() };
    let outcomes = [Outcome::Failed(700), Outcome::Unknown("u".into())].map(Event::Outcome);
    let events = [Event::Release(1), Event::Gap(gap), Event::Note("t".into()), launch(Vec::new(), textures.into())];
    assert_eq!(
        postcard::to_stdvec(&kinds).unwrap(),
        b"\0\x01\x02\x03\x04\x05\x06\x01\x01v\x07\x01\x02\x03\x20\x04\x05\x06"
    );
    assert_eq!(postcard::to_stdvec(&outcomes).unwrap(), b"\x06\x01\xbc\x05\x06\x02\x01u");
    let expected = b"\x04\x01\x07\x01\x01n\x01r\x08\x01t\x05\xac\x02\0\x01k\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x01\x0b\x01\x0c\0\
                     \x02\x09\0\x01\x01\x02\0\x09\x02\x01\x02\x03\x04\x05\x06\0";
    assert_eq!(postcard::to_stdvec(&events).unwrap(), expected);
}

#[test]
fn a_cut_anywhere_leaves_the_events_before_it() {
    let counts: Vec<_> =
        (START_BYTES..=VERSION_1.len()).step_by(3).map(|length| check(&VERSION_1[..length]).unwrap()).collect();
    assert!(counts.is_sorted() && counts[0] == 0 && counts[counts.len() - 1] + 1 >= check(VERSION_1).unwrap());
}

#[test]
fn damage_anywhere_is_refused_with_the_offset_of_its_record() {
    let mut last = 0;
    for position in (START_BYTES..VERSION_1.len()).step_by(3) {
        let mut file = VERSION_1.to_vec();
        file[position] ^= 1 << (position % 8);
        let Err(Error::Damaged { offset, .. }) = check(&file) else { panic!("damage at {position} was missed") };
        assert!((last..=position as u64).contains(&offset));
        last = offset;
    }
    assert!(matches!(check(&[&MAGIC[..], &[2, 0, 0, 0]].concat()), Err(Error::Version(2))));
}

#[test]
fn events_that_do_not_fit_together_are_refused() {
    let buffer = |address, bytes| Event::Buffer(Buffer { address, bytes, kind: Kind::Device });
    let change = |buffer, position, chunk| launch(vec![Change { buffer, chunks: vec![(position, chunk)] }], Vec::new());
    let is_read = |event: Event| {
        let file = written(u64::MAX, |writer| {
            assert_eq!([&[7; 8][..], &[7; 9]].map(|bytes| writer.chunk(bytes).unwrap()), [1, 2]);
            [Event::Module(Vec::new()), buffer(4096, 8), event].iter().for_each(|event| writer.event(event).unwrap());
        });
        check(&file).is_ok()
    };
    assert!(is_read(change(0, 0, 1)));
    let wrong =
        [change(1, 0, 1), change(0, 1, 1), change(0, 0, 2), change(0, 0, 3), buffer(u64::MAX, 1), buffer(0, 1 << 41)];
    let disorderly =
        [Event::Outcome(Outcome::Failed(1)), Event::Start(Origin::default()), Event::End, Event::Module(vec![ZEROS])];
    wrong.into_iter().chain(disorderly).for_each(|event| assert!(!is_read(event.clone()), "{event:?}"));
}

#[test]
fn a_chunk_is_stored_once_and_the_size_is_kept() {
    let mut noise = [0; CHUNK_BYTES];
    blake3::Hasher::new().finalize_xof().fill(&mut noise);
    let file = written(20_000, |writer| {
        assert_eq!([&noise, &[0; CHUNK_BYTES], &noise].map(|bytes| writer.chunk(bytes).unwrap()), [1, ZEROS, 1]);
        assert_eq!(writer.chunk(&noise[1..]).unwrap_err().kind(), std::io::ErrorKind::FileTooLarge);
    });
    assert!(file.len() <= 20_000 && check(&file).unwrap() == 2);
}
