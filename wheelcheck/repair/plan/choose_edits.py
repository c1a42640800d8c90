"""Turn the decisions about libraries, and the user's options, into the edits of each file."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.facts import ElfKind
from wheelcheck.loader.search import SearchFolder
from wheelcheck.repair.edits.base import Edit, OptInEdit
from wheelcheck.repair.edits.drop_libraries import DropLibraries
from wheelcheck.repair.edits.registry import EDIT_KINDS
from wheelcheck.repair.edits.rename_libraries import RenameLibraries
from wheelcheck.repair.edits.set_search_path import SetSearchPath
from wheelcheck.repair.edits.set_soname import SetSoname
from wheelcheck.repair.model import EditedFile
from wheelcheck.repair.options import RepairOptions
from wheelcheck.repair.plan.backport_edits import Backporter
from wheelcheck.repair.plan.bundled_names import bundled_names, with_dependencies
from wheelcheck.repair.plan.choose_libraries import Supplies, Supply, opens_libraries
from wheelcheck.repair.plan.host_libraries import Host
from wheelcheck.repair.plan.wheel_layout import WheelLayout
from wheelcheck.rules.context import PackageContext
from wheelcheck.scan.facts import Binary
from wheelcheck.sources.layout import PREFIX, data_category, in_site_packages, installed_path
from wheelcheck.targets.policy.platform import Platform


class EditPlanner:
    def __init__(
        self,
        context: PackageContext,
        options: RepairOptions,
        host: Host,
        supplies: Supplies,
        platform: Platform,
        backporter: Backporter | None = None,
    ) -> None:
        self._backporter = backporter
        self._context = context
        self._options = options
        self._host = host
        self._supplies = supplies
        self._platform = platform
        self._layout = WheelLayout(context.package, options.lib_suffix)
        self._bundled_names = bundled_names(supplies, host.files)

    def edited_files(self) -> tuple[EditedFile, ...]:
        package = self._context.package
        files: dict[str, EditedFile] = {}
        to_bundle: dict[str, list[Binary]] = {}  # By the folder that they go into.
        if self._supplies.included:
            to_bundle[self._layout.libraries] = [*self._supplies.included]
        for binary in package.binaries_for(self._platform.arch, self._platform.libc):
            name = self._layout.moved_script(binary) if self._must_move(binary) else binary.name
            folder = self._layout.library_folder(installed_path(name))
            to_bundle.setdefault(folder, []).extend(self._bundled_for(binary))
            file = self._with_edits(EditedFile(binary, name), folder)
            if file.edits or file.moved_from:
                files[name] = file
        # An earlier repair may have bundled the same library, which its name then shows.
        present = {member.installed for member in package.members}
        for folder, libraries in to_bundle.items():
            for library in self._with_bundled_dependencies(libraries):
                name = f"{folder}/{self._bundled_names[library]}"
                if name not in files and installed_path(name) not in present:
                    file = EditedFile(library, name, self._host.files[library].real)
                    files[name] = self._with_edits(file, folder)
        return tuple(files[name] for name in sorted(files))

    def _with_edits(self, file: EditedFile, library_folder: str) -> EditedFile:
        edits = list(self._linking_edits(file, library_folder))
        if self._backporter:
            edits += self._backporter.edits_for(file.before)
        for kind in EDIT_KINDS:
            if issubclass(kind, OptInEdit) and (
                edit := kind.choose(file.before, self._options, self._platform)
            ):
                edits.append(edit)
        edits.sort(key=lambda edit: (not edit.standalone, EDIT_KINDS.index(type(edit))))
        return replace(file, edits=tuple(edits))

    def _linking_edits(self, file: EditedFile, library_folder: str) -> Iterator[Edit]:
        """The edits that make a file find its libraries, and be found by its users."""
        binary, needs = file.before, self._needs(file.before)
        is_renamed = file.bundled_from and binary not in self._supplies.usual_names
        if is_renamed and self._bundled_names[binary] != binary.elf.soname:
            yield SetSoname(self._bundled_names[binary])
        new_names = {
            name: self._bundled_names.get(supply.library, supply.library.base_name)
            for name, supply in needs.items()
            if supply.library
        }
        if renamed := tuple((old, new) for old, new in new_names.items() if old != new):
            yield RenameLibraries(renamed)
        if dropped := tuple(name for name, supply in needs.items() if supply.drop):
            yield DropLibraries(dropped)
        if search_path := self._search_path(file, library_folder, bool(renamed)):
            yield search_path

    def _needs(self, binary: Binary) -> dict[str, Supply]:
        return self._supplies.needs.get(binary, {})

    def _bundled_for(self, binary: Binary) -> list[Binary]:
        linked = [
            s.library for s in self._needs(binary).values() if s.library in self._bundled_names
        ]
        included = self._supplies.included if opens_libraries(binary) else ()
        opened = self._supplies.openers.get(binary, ())
        return [library for library in (*linked, *included, *opened) if library]

    def _with_bundled_dependencies(self, libraries: list[Binary]) -> list[Binary]:
        linked = with_dependencies(libraries, self._supplies)
        if any(map(opens_libraries, linked)):
            linked = with_dependencies([*linked, *self._supplies.included], self._supplies)
        return [library for library in linked if library in self._bundled_names]

    def _must_move(self, binary: Binary) -> bool:
        """No fixed path leads from `bin/` to `site-packages`, so such a script moves there."""
        if data_category(binary.name) != "scripts" or binary.elf.kind is not ElfKind.PROGRAM:
            return False
        folders = self._unbundled_folders(binary)
        return bool(self._bundled_for(binary)) or any(map(in_site_packages, folders))

    def _unbundled_folders(self, binary: Binary) -> Iterator[str]:
        """The installed folders of the libraries that it needs and that are not bundled."""
        for supply in self._needs(binary).values():
            yield from supply.folders
            if supply.library and supply.library not in self._bundled_names:
                yield posixpath.dirname(supply.library.member.installed)

    def _search_path(
        self, file: EditedFile, library_folder: str, renames_libraries: bool
    ) -> SetSearchPath | None:
        binary, installed = file.before, installed_path(file.name)
        elf, bundles = binary.elf, bool(self._bundled_for(binary))
        text = elf.rpath if elf.runpath is None else elf.runpath
        old = tuple(dict.fromkeys(text.split(":"))) if text else ()
        kept = {
            searched.entry: searched
            for searched in self._context.links.own_folders(binary)
            if self._keeps_entry(searched, renames_libraries)
        }
        reached = {searched.folder for searched in kept.values() if not searched.assumes}
        folders = [installed_path(library_folder + "/.")] if bundles else []
        folders = [f for f in (*folders, *self._unbundled_folders(binary)) if f not in reached]
        # An entry that starts at `$ORIGIN` must be worked out again for a file that moves.
        entries = [
            self._layout.search_entry(searched.folder, installed)
            if file.moved_from and searched.folder
            else entry
            for entry, searched in kept.items()
        ]
        entries += [self._layout.search_entry(folder, installed) for folder in folders]
        new = tuple(dict.fromkeys(filter(None, entries)))
        if self._platform.libc == ANDROID:
            # Its loader reads RUNPATH alone, so an RPATH stays only where nothing else changes.
            if new == (old if elf.runpath is not None else ()):
                return None
            return SetSearchPath("RUNPATH", new, tuple(e for e in old if e not in new))
        if new == old:
            return None
        dropped = tuple(entry for entry in old if entry not in new)
        use_rpath = bundles or file.bundled_from or elf.runpath is None
        return SetSearchPath("RPATH" if use_rpath else "RUNPATH", new, dropped)

    def _keeps_entry(self, searched: SearchFolder, renames_libraries: bool) -> bool:
        if searched.folder:
            # An entry that leads out of the environment is dropped only if a patcher runs anyway.
            return searched.folder.startswith(PREFIX) or not renames_libraries
        needs = self._needs(searched.owner).values()
        sources = [
            self._host.files[s.library].path for s in needs if s.library in self._bundled_names
        ]
        is_build_folder = any(str(s.parent) == posixpath.normpath(searched.entry) for s in sources)
        return not is_build_folder and any(searched.entry in supply.keep for supply in needs)
