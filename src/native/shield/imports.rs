//! Pointing some of one loaded library's imports somewhere else.
//!
//! A shared library reaches libc through a table of addresses that is its own. Changing entries
//! there affects that library alone: not the host, and not slurmlink.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::{io, slice};

use libc::{Elf64_Phdr, Elf64_Rela, Elf64_Sym, PROT_READ, PROT_WRITE};

const DT_NULL: u64 = 0;
const DT_PLTRELSZ: u64 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_JMPREL: u64 = 23;

/// A library as the loader has mapped it.
struct Mapping {
    base: usize,
    segments: Vec<Elf64_Phdr>,
}

/// In the library that holds the address `inside`, points each import for which `replacement`
/// gives an address at that address.
///
/// # Safety
/// Each replacement must have the type of the import that it replaces and outlive the library.
pub unsafe fn redirect(
    inside: usize,
    replacement: impl Fn(&[u8]) -> Option<usize>,
) -> io::Result<()> {
    let mapping = Mapping::holding(inside).ok_or(io::ErrorKind::NotFound)?;
    let symbols = mapping.table(DT_SYMTAB).ok_or(io::ErrorKind::InvalidData)? as *const Elf64_Sym;
    let names = mapping.table(DT_STRTAB).ok_or(io::ErrorKind::InvalidData)? as *const c_char;
    for (table, size) in [(DT_RELA, DT_RELASZ), (DT_JMPREL, DT_PLTRELSZ)] {
        let (Some(table), Some(size)) = (mapping.table(table), mapping.entry(size)) else {
            continue;
        };
        // SAFETY: the loader has relocated the library from this table, so it is mapped and whole.
        let relocations = unsafe {
            slice::from_raw_parts(table as *const Elf64_Rela, size / size_of::<Elf64_Rela>())
        };
        for relocation in relocations {
            let index = (relocation.r_info >> 32) as usize;
            // SAFETY: a relocation holds an index into the symbol table.
            let symbol = unsafe { &*symbols.add(index) };
            if index == 0 || symbol.st_shndx != 0 {
                continue;
            }
            // SAFETY: a symbol holds the offset of a C string in the string table.
            let name = unsafe { CStr::from_ptr(names.add(symbol.st_name as usize)) };
            if let Some(address) = replacement(name.to_bytes()) {
                // SAFETY: the loader keeps the import's address in this slot, and the caller
                // vouches for the new one.
                unsafe { mapping.write(mapping.base + relocation.r_offset as usize, address)? };
            }
        }
    }
    Ok(())
}

impl Mapping {
    fn holding(address: usize) -> Option<Self> {
        type Search = (usize, Option<Mapping>);
        unsafe extern "C" fn visit(
            info: *mut libc::dl_phdr_info,
            _: usize,
            search: *mut c_void,
        ) -> c_int {
            // SAFETY: the loader passes a valid record, and `search` is the tuple made below.
            let (info, (address, found)) = unsafe { (&*info, &mut *search.cast::<Search>()) };
            // SAFETY: the record gives the count of its program headers.
            let segments = unsafe { slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
            let mapping = Mapping { base: info.dlpi_addr as usize, segments: segments.to_vec() };
            let holds = mapping.ranges(libc::PT_LOAD).any(|range| range.contains(address));
            *found = holds.then_some(mapping);
            holds.into()
        }
        let mut search: Search = (address, None);
        // SAFETY: `visit` has the callback's type, and `search` outlives the call.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
        search.1
    }

    fn ranges(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        self.segments.iter().filter(move |segment| segment.p_type == kind).map(|segment| {
            let start = self.base.wrapping_add(segment.p_vaddr as usize);
            start..start.wrapping_add(segment.p_memsz as usize)
        })
    }

    fn entry(&self, wanted: u64) -> Option<usize> {
        let range = self.ranges(libc::PT_DYNAMIC).next()?;
        // SAFETY: the dynamic segment is a mapped array of tags and values.
        let entries =
            unsafe { slice::from_raw_parts(range.start as *const [u64; 2], range.len() / 16) };
        let mut entries = entries.iter().take_while(|[tag, _]| *tag != DT_NULL);
        entries.find(|[tag, _]| *tag == wanted).map(|[_, value]| *value as usize)
    }

    /// Some loaders turn the offsets in the dynamic segment into addresses, and some do not.
    fn table(&self, tag: u64) -> Option<usize> {
        self.entry(tag).map(|value| if value < self.base { self.base + value } else { value })
    }

    /// # Safety
    /// `slot` must be an address slot of this library, and `value` fit for it.
    unsafe fn write(&self, slot: usize, value: usize) -> io::Result<()> {
        // SAFETY: sysconf has no preconditions.
        let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let page_of = |address: usize| address & !(page_size - 1);
        // The loader makes whole pages of this segment read-only once it has filled them.
        let sealed = self
            .ranges(libc::PT_GNU_RELRO)
            .any(|range| (page_of(range.start)..page_of(range.end)).contains(&slot));
        let protect = |access| {
            // SAFETY: the page holds the library's data, and stays readable throughout.
            let failed =
                sealed && unsafe { libc::mprotect(page_of(slot) as _, page_size, access) } != 0;
            if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
        };
        protect(PROT_READ | PROT_WRITE)?;
        // SAFETY: the slot is aligned and now writable.
        unsafe { (slot as *mut usize).write_volatile(value) };
        protect(PROT_READ)
    }
}
