//! A buffer stored as planes: all rows' first elements, then all their second ones, and so on.
//!
//! A row is one of a matrix, or one struct of an array.

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

/// So many planes or rows are moved together, which uses the whole of each cache line.
const TOGETHER: usize = 32;

/// The piece at byte `F` of row `i`, of `S` bytes, lies at byte `F * rows + i * S`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Layout {
    pub rows: usize,
    pub row_bytes: usize,
    pub pieces: Vec<Pieces>,
}

/// `count` neighbours within a row, of `bytes` each, which get a plane each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Pieces {
    pub offset: usize,
    pub bytes: usize,
    pub count: usize,
}

impl Layout {
    /// Joins neighbouring pieces of one size.
    pub fn merged(&self) -> Vec<Pieces> {
        let merged = self.pieces.iter().copied().coalesce(|first, next| {
            let is_alike =
                first.bytes == next.bytes && first.offset + first.count * first.bytes == next.offset;
            if is_alike {
                Ok(Pieces { count: first.count + next.count, ..first })
            } else {
                Err((first, next))
            }
        });
        merged.collect()
    }

    /// Padding becomes zero.
    pub fn planes_of(&self, rows: &[u8]) -> Vec<u8> {
        let mut planes = vec![0; rows.len()];
        for &Pieces { offset, bytes, count } in &self.merged() {
            let plane_bytes = self.rows * bytes;
            let own = &mut planes[offset * self.rows..][..count * plane_bytes];
            own.par_chunks_mut(TOGETHER * plane_bytes).enumerate().for_each(|(batch, planes)| {
                let first = offset + batch * TOGETHER * bytes;
                for (at, row) in rows.chunks_exact(self.row_bytes).enumerate() {
                    for (plane, piece) in planes.chunks_exact_mut(plane_bytes).zip(row[first..].chunks(bytes))
                    {
                        plane[at * bytes..][..bytes].copy_from_slice(piece);
                    }
                }
            });
        }
        planes
    }

    pub fn rows_of(&self, planes: &[u8]) -> Vec<u8> {
        let mut rows = vec![0; planes.len()];
        rows.par_chunks_mut(TOGETHER * self.row_bytes).enumerate().for_each(|(batch, rows)| {
            for &Pieces { offset, bytes, count } in &self.merged() {
                for place in (offset..).step_by(bytes).take(count) {
                    let plane = &planes[place * self.rows + batch * TOGETHER * bytes..];
                    for (row, piece) in rows.chunks_exact_mut(self.row_bytes).zip(plane.chunks(bytes)) {
                        row[place..][..bytes].copy_from_slice(piece);
                    }
                }
            }
        });
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_piece_goes_to_its_plane_and_back() {
        let pieces = vec![Pieces { offset: 0, bytes: 1, count: 1 }, Pieces { offset: 2, bytes: 2, count: 2 }];
        let layout = Layout { rows: 2, row_bytes: 6, pieces };
        assert_eq!(layout.planes_of(b"a.bbccA.BBCC"), b"aA\0\0bbBBccCC");

        let matrix =
            Layout { rows: 70, row_bytes: 45, pieces: vec![Pieces { offset: 0, bytes: 1, count: 45 }] };
        let rows = Vec::from_iter((0..70 * 45).map(|at| (at % 251) as u8));
        let planes = matrix.planes_of(&rows);
        assert_eq!(planes[40 * 70 + 66], rows[66 * 45 + 40]);
        assert_eq!(matrix.rows_of(&planes), rows);
    }
}
