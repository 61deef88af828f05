"""Disassembly, modules and sources."""

from cuda_dap.adapter.handles import parse_memory_reference
from cuda_dap.adapter.registry import request
from cuda_dap.adapter.session import Session
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.state import disassembly, modules
from cuda_dap.protocol import types
from cuda_dap.protocol.requests import DisassembleArguments, ModulesArguments, NoArguments, SourceArguments
from cuda_dap.protocol.responses import DisassembleBody, LoadedSourcesBody, ModulesBody, SourceBody
from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views.tree import Page


@request("disassemble", "supportsDisassembleRequest", reads_stop=True)
async def disassemble(session: Session, args: DisassembleArguments) -> DisassembleBody:
    offset, stop = args.instruction_offset or 0, session.handles.stop
    if max(args.instruction_count, abs(offset)) > limits.INSTRUCTIONS_PER_PAGE:
        raise CudaDapError(f"Disassemble at most {limits.INSTRUCTIONS_PER_PAGE:,} instructions from an address.")
    anchor = parse_memory_reference(args.memory_reference)[0] + (args.offset or 0)
    if not 0 <= anchor < 1 << 64:
        raise CudaDapError(f"The offset {args.offset} leads outside the address space.")
    lines = await disassembly.listing(stop.snapshot, stop.thread, anchor, offset, args.instruction_count)
    functions = {line.function for line in lines if isinstance(line, disassembly.Line) and line.function}
    names = {name: await symbols.demangled(stop.snapshot.gdb, name) for name in functions}
    return DisassembleBody(instructions=[_instruction(session, line, names) for line in lines])


def _instruction(
    session: Session, line: disassembly.Line | int, names: dict[str, str]
) -> types.DisassembledInstruction:
    if isinstance(line, int):
        return types.DisassembledInstruction(
            address=f"{max(line, 0):#x}", instruction="??", presentation_hint="invalid"
        )
    return types.DisassembledInstruction(
        address=f"{line.address:#x}",
        instruction=line.text,
        instruction_bytes=line.opcodes,
        symbol=names.get(line.function or ""),
        location=session.sources.describe(line.file) if line.file and line.line else None,
        line=session.sources.line_out(line.line) if line.line else None,
    )


@request("modules", "supportsModulesRequest")
async def list_modules(session: Session, args: ModulesArguments) -> ModulesBody:
    found = await modules.loaded(session.debugger.gdb, session.debugger.debuggee)
    page = Page(args.start_module or 0, args.module_count or None).of(found)
    described = [types.Module(id=m.path, name=m.name, path=m.path, symbol_status=m.symbols) for m in page]
    return ModulesBody(modules=described, total_modules=len(found))


@request("loadedSources", "supportsLoadedSourcesRequest")
async def loaded_sources(session: Session, args: NoArguments) -> LoadedSourcesBody:
    paths = await modules.source_files(session.debugger.gdb)
    return LoadedSourcesBody(sources=[session.sources.describe(path) for path in paths])


@request("source")
async def source(session: Session, args: SourceArguments) -> SourceBody:
    wanted = args.source or types.Source()
    wanted.source_reference = wanted.source_reference or args.source_reference
    return SourceBody(content=session.sources.content(wanted))
