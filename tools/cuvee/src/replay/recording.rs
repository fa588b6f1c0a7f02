//! A trace as it is being read: its modules, and what its buffers hold at this point.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::BufReader;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use cuvee_trace::{Buffer, BufferId, Change, ChunkId, Event, Kind, ModuleId, Origin, Outcome, Reader, ZEROS};

/// The chunks of a buffer that are not zeros, by position.
pub type Contents = BTreeMap<u32, ChunkId>;

pub struct Recording {
    pub origin: Origin,
    reader: Reader<BufReader<File>>,
    modules: Vec<Vec<ChunkId>>,
    contents: HashMap<BufferId, Contents>,
}

fn reader(path: &Path) -> Result<Reader<BufReader<File>>> {
    let metadata = path.metadata()?;
    ensure!(metadata.is_file(), "it is not a plain file");
    ensure!(metadata.len() != 0, "it is empty: the program did not use the driver that `cuvee trace` gave it");
    Ok(Reader::new(BufReader::new(File::open(path)?))?)
}

impl Recording {
    /// Checks the whole file first. Also gives the addresses of all the buffers that a replay has to place.
    pub fn open(path: &Path) -> Result<(Self, Vec<Range<u64>>)> {
        let mut extents = Vec::new();
        for event in reader(path)? {
            match event? {
                Event::Buffer(Buffer { kind: Kind::Variable { .. } | Kind::Array(_), .. }) => {}
                Event::Buffer(buffer) => extents.push(buffer.address..buffer.end()),
                _ => {}
            }
        }
        let mut reader = reader(path)?;
        let Some(Event::Start(origin)) = reader.next().transpose()? else { bail!("it was cut before its first event") };
        Ok((Self { origin, reader, modules: Vec::new(), contents: HashMap::new() }, extents))
    }

    /// A launch's changes are applied. An outcome's wait for [`Self::apply`], as its launch runs first.
    pub fn next(&mut self) -> Result<Option<Event>> {
        let event = self.reader.next().transpose()?;
        match &event {
            Some(Event::Module(text)) => self.modules.push(text.clone()),
            Some(Event::Release(buffer)) => _ = self.contents.remove(buffer),
            Some(Event::Launch(launch)) => self.change(&launch.memory),
            _ => {}
        }
        Ok(event)
    }

    pub fn apply(&mut self, outcome: &Outcome) {
        if let Outcome::Finished(changes) = outcome {
            self.change(changes);
        }
    }

    fn change(&mut self, changes: &[Change]) {
        changes
            .iter()
            .for_each(|change| self.contents.entry(change.buffer).or_default().extend(change.chunks.iter().copied()));
    }

    pub fn offset(&self) -> u64 {
        self.reader.offset()
    }

    pub fn buffer(&self, id: BufferId) -> &Buffer {
        self.reader.buffer(id)
    }

    pub fn text(&mut self, module: ModuleId) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        self.modules[module as usize].iter().try_for_each(|&chunk| self.reader.append_chunk(chunk, 0, &mut text))?;
        Ok(text)
    }

    /// Replaces `bytes` with some chunks of a buffer, as they are after the `newer` ones.
    pub fn read(&mut self, id: BufferId, positions: Range<u32>, newer: &Contents, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.clear();
        for position in positions {
            let chunk = newer.get(&position).or_else(|| self.contents.get(&id)?.get(&position));
            let length = self.reader.buffer(id).chunk_bytes(position).unwrap_or(0);
            self.reader.append_chunk(chunk.copied().unwrap_or(ZEROS), length, bytes)?;
        }
        Ok(())
    }
}
