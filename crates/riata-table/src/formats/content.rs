//! What a file's first bytes show: how it is compressed, and whether it is of a kind that is not read.

use std::io::{self, Cursor, Read};

use riata::{Error, Result};

use super::Bytes;

/// The start of a file, from which its format, encoding and dialect are judged.
const SAMPLE: u64 = 1 << 20;

/// A file's bytes, after any decompression.
pub(super) struct Content {
    /// The first of them.
    pub start: Vec<u8>,
    pub bytes: Bytes,
    pub is_compressed: bool,
}

fn peek(mut bytes: Bytes, is_compressed: bool) -> io::Result<Content> {
    let mut start = Vec::new();
    bytes.by_ref().take(SAMPLE).read_to_end(&mut start)?;
    Ok(Content { bytes: Box::new(Cursor::new(start.clone()).chain(bytes)), start, is_compressed })
}

/// Undoes gzip, bzip2, xz or zstd.
pub(super) fn decompressed(bytes: Bytes) -> io::Result<Content> {
    let plain = peek(bytes, false)?;
    let decoder: Bytes = match plain.start[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(plain.bytes)),
        [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, ..] | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, 0x72, ..] => {
            Box::new(bzip2::read::MultiBzDecoder::new(plain.bytes))
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Box::new(liblzma::read::XzDecoder::new_multi_decoder(plain.bytes)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::new(plain.bytes)?),
        _ => return Ok(plain),
    };
    peek(decoder, true)
}

/// Names a file of a kind that users often have and that is not read, with a way to convert it.
pub(super) fn refuse_unsupported(name: &str, start: &[u8]) -> Result<()> {
    let begins = |mark: &[u8]| start.starts_with(mark);
    let has_at = |offset: usize, mark: &[u8]| start.get(offset..).is_some_and(|rest| rest.starts_with(mark));
    let (kind, way) = match start {
        // Before release 13, Stata began with its format's number, the byte order and a 1.
        _ if begins(b"<stata_dta>") || matches!(start, [102..=115, 1 | 2, 1, 0, ..]) => (
            "a Stata file",
            "In Stata, use export delimited. In Python, give riata.fit the frame from pandas.read_stata",
        ),
        _ if begins(b"$FL2") || begins(b"$FL3") => {
            ("an SPSS file", "In SPSS, save it as CSV. In Python, give riata.fit the frame from pandas.read_spss")
        }
        _ if has_at(12, b"\xc2\xea\x81\x60\xb3\x14\x11\xcf") || begins(b"HEADER RECORD*******LIB") => (
            "a SAS file",
            "In SAS, use PROC EXPORT with DBMS=CSV. In Python, give riata.fit the frame from pandas.read_sas",
        ),
        [b'R', b'D', b'X', b'2' | b'3', b'\n', ..] | [b'X', b'\n', 0, 0, 0, 2 | 3, ..] => {
            ("an R data file", "In R, open it and use write.csv")
        }
        _ if begins(b"##fileformat=VCF") => (
            "a VCF file",
            "Convert it with plink2 --vcf FILE --max-alleles 2 --make-bed, and give the .bed file as genotypes",
        ),
        _ if begins(b"BCF\x02") => (
            "a BCF file",
            "Convert it with plink2 --bcf FILE --max-alleles 2 --make-bed, and give the .bed file as genotypes",
        ),
        [0x6c, 0x1b, 2..=0x21, ..] => (
            "a PLINK 2 .pgen file",
            "Convert it with plink2 --pfile NAME --max-alleles 2 --make-bed, and give the .bed file as genotypes",
        ),
        [0x6c, 0x1b, 0 | 1, ..] => {
            ("PLINK's genotypes", "Give it uncompressed and named .bed, beside its .bim and .fam files")
        }
        _ if begins(b"\x89HDF\r\n") => ("an HDF5 file", "Save the table in it as CSV or Parquet"),
        _ if begins(b"\x93NUMPY") => ("a NumPy array", "In Python, give riata.fit the array from numpy.load"),
        _ if begins(b"SQLite format 3\0") => ("an SQLite database", "Export the table as CSV"),
        _ => return Ok(()),
    };
    Err(Error::Data(format!("{name} is {kind}, which Riata does not read. {way}")))
}
