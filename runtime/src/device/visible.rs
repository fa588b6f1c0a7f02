//! `CUDA_VISIBLE_DEVICES`.

/// As NVIDIA's tools print it: `GPU-` and five groups of hexadecimal digits.
pub fn uuid_text(uuid: [u8; 16]) -> String {
    format!("GPU-{}", uuid::Uuid::from_bytes(uuid))
}

/// The indices that `list` names by number or by the start of a UUID. An entry that names no new device ends it.
pub fn choose(list: Option<&str>, uuids: &[[u8; 16]]) -> Vec<usize> {
    let Some(list) = list else { return (0..uuids.len()).collect() };
    let mut chosen = Vec::new();
    for entry in list.split(',').map(str::trim) {
        let by_uuid = || {
            let mut matches = (0..uuids.len()).filter(|&index| uuid_text(uuids[index]).starts_with(entry));
            matches.next().filter(|_| entry.len() > "GPU-".len() && matches.next().is_none())
        };
        match entry.parse().ok().or_else(by_uuid) {
            Some(index) if index < uuids.len() && !chosen.contains(&index) => chosen.push(index),
            _ => break,
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::choose;

    #[test]
    fn follows_the_list_up_to_its_first_bad_entry() {
        let uuids = [[0xab; 16], [0xac; 16], [0x10; 16]];
        assert_eq!(choose(None, &uuids), [0, 1, 2]);
        let cases: [(&str, &[usize]); 8] = [
            ("2, 0", &[2, 0]),
            ("", &[]),
            ("-1", &[]),
            ("0,7,1", &[0]),
            ("1,1,2", &[1]),
            ("GPU-ac,GPU-10101010-1010", &[1, 2]),
            ("GPU-a", &[]),
            ("2,none,0", &[2]),
        ];
        for (list, want) in cases {
            assert_eq!(choose(Some(list), &uuids), want, "{list}");
        }
    }
}
