"""Sets a file's header against its table and the maps: where each value comes from, and what identifies a row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from stook.errors import InputError, suggest
from stook.plugin.documents import plain_name
from stook_services.loader.tables.database import Database
from stook_services.loader.tables.maps import Maps, NameRule
from stook_services.loader.tables.reading import REMARKS
from stook_services.loader.tables.schema import Column, ForeignKey, Table, spelled

_PROPERTIES = "props"


@dataclass(frozen=True)
class Lookup:
    cells: list[int]  # the name first, and then those that narrow it
    table: Table
    columns: list[Column]
    id: Column


@dataclass
class Plan:
    """Cells are called c0, c1, ... in the order of ``header``, and values v0, v1, ... in that of ``sources``."""

    header: list[str]
    table: Table  # for a file of pairs, an imagined one: the id, the key and the value
    sources: dict[str, int | Lookup] = field(default_factory=dict)
    parents: list[tuple[ForeignKey, Table]] = field(default_factory=list)
    key: list[str] = field(default_factory=list)
    key_is_unique: bool = False  # by the schema, to which NULL is no value
    properties: int | None = None  # the cell that holds several pairs

    def value(self, name: str) -> str:
        return f"v{list(self.sources).index(name)}"

    def form(self, name: str) -> str:
        return self.table.columns[name].form(self.value(name))

    @property
    def lookups(self) -> dict[str, Lookup]:
        return {name: source for name, source in self.sources.items() if isinstance(source, Lookup)}

    @property
    def own_lookups(self) -> dict[str, Lookup]:
        """Those that a row of the file itself may answer."""
        own = {name: each for name, each in self.lookups.items() if each.table is self.table}
        given = self.sources.keys() - own.keys()
        return {name: each for name, each in own.items() if {column.name for column in each.columns} <= given}

    @property
    def needs(self) -> list[tuple[Table, int]]:
        """The other tables that it refers to, each with a cell that does so."""
        columns = [(each.table, name) for name, each in self.lookups.items()]
        columns += [(parent, key.columns[0]) for key, parent in self.parents]
        return [(table, self.cell(name)) for table, name in columns if table is not self.table]

    def cell(self, name: str) -> int:
        source = self.sources[name]
        return source.cells[0] if isinstance(source, Lookup) else source


def extension_of(file: str) -> str:
    """What names the table: b in a.b, in a.b.gz, and in a.b.tsv."""
    parts = plain_name(PurePosixPath(file).name).split(".")
    return parts[-2] if len(parts) > 1 and parts[-1].lower() in ("csv", "tsv", "tab", "txt") else parts[-1]


class Target:
    """What the files of one extension are loaded into."""

    def __init__(self, extension: str, db: Database, maps: Maps) -> None:
        self._db = db
        self._rules = maps.names(extension)
        self._mapped_key = maps.key(extension)
        self.extension = extension
        self.json: Column | None = None  # the column that takes pairs
        if pairs := maps.pairs(extension):
            self.stored = stored = db.table(pairs.table)
            self.json, owner = (stored.column(name, "kvp.map") for name in (pairs.column, pairs.id))
            columns = [Column(owner.name, owner.type, owner.kind, False), Column(pairs.key), Column(pairs.value)]
            self.table = Table(extension, None, {each.name: each for each in columns})
            self.table.foreign_keys = [ForeignKey([owner.name], stored.schema, stored.name, [owner.name])]
        else:
            try:
                self.stored = self.table = db.table(extension)
            except InputError as error:
                raise InputError(f"{error.message} A file's extension names its table, or a line of kvp.map.") from None
        self.has_properties = bool(pairs) and extension.lower().endswith("_prop")
        self._rules += self._implied_rules()

    @property
    def headers(self) -> list[str]:
        """Those that a file may have."""
        own = [name for name, column in self.table.columns.items() if not column.is_computed]
        names = [name for rule in self._rules for name in rule.file_columns] + [name for name, _ in self._mapped_key]
        return list(dict.fromkeys(own + names + [_PROPERTIES] * self.has_properties))

    def can_have(self, names: Sequence[str]) -> bool:
        return all(spelled(name, self.headers) for name in names)

    def plan(self, titles: Sequence[str], key: Sequence[str]) -> Plan:
        table = self.table
        plan = Plan(header := [self._known(title) for title in titles], table)
        if twice := [name for name in header if name and header.count(name) > 1]:
            raise InputError(f"The header has the column {twice[0]!r} twice. Remove one.")
        if self.has_properties and _PROPERTIES in header:
            plan.properties = header.index(_PROPERTIES)
            header[plan.properties], value = list(table.columns)[1:]
            header.append(value)
        lookups = self._lookups(header)
        # A dupmap may call a column otherwise than the table does.
        renamed = {given: table.column(name, "The dupmap").name for given, name in self._mapped_key if not self.json}
        narrowing = {cell for _, lookup in lookups for cell in lookup.cells}
        for place, name in enumerate(header):
            sources: list[tuple[str, int | Lookup]] = [each for each in lookups if each[1].cells[0] == place]
            column = name if name in table.columns else renamed.get(name)
            if not sources and not column and name and place not in narrowing:
                raise InputError(f"The column {name!r} only narrows a look-up whose name column the file lacks.")
            for output, source in sources or ([(column, place)] if column else []):
                if plan.sources.setdefault(output, source) is not source:
                    raise InputError(f"The file gives {output!r} both as an id and by name. Remove one of the columns.")
        self._require(
            [n for n, each in table.columns.items() if self.json or not (each.nullable or each.has_default)], plan
        )
        for each in table.foreign_keys:
            if set(each.columns) <= plan.sources.keys():
                plan.parents.append((each, parent := self._db.table(each.parent, each.schema)))
                [name, *more], ids = each.columns, parent.referred_to(each)
                if parent is table and not more and ids[0].name in plan.sources.keys() - {name}:
                    # The id may be that of a row which is rejected later, so it is followed as a name is.
                    plan.sources[name] = plan.lookups.get(name) or Lookup([plan.cell(name)], table, ids, ids[0])
        self._choose_key(plan, key)
        return plan

    def _known(self, title: str) -> str:
        if not title or title in REMARKS:
            return ""
        if found := spelled(title, self.headers):
            return found
        if spelled(title, self.table.columns):
            raise InputError(f"The database computes the column {title!r} itself. Remove it from the file.")
        raise InputError(f"{self.table.name!r} has no column {title!r}. {suggest(title, self.headers)}")

    def _lookups(self, header: list[str]) -> list[tuple[str, Lookup]]:
        found = []
        for rule in self._rules:
            given = [spelled(name, header) or "" for name in rule.file_columns]
            if not given[0] or (given[0] in self.table.columns and rule.output in set(header) - {given[0]}):
                continue
            if not all(given):
                raise InputError(
                    f"{rule.place} finds {rule.output} by {', '.join(rule.file_columns)} together, and the file lacks "
                    f"{rule.file_columns[given.index('')]!r}. Add that column."
                )
            parent = self._db.table(rule.table)
            columns = [parent.column(name, rule.place) for name in rule.columns]
            lookup = Lookup(list(map(header.index, given)), parent, columns, parent.column(rule.id, rule.place))
            found.append((self.table.column(rule.output, rule.place).name, lookup))
        return found

    def _implied_rules(self) -> list[NameRule]:
        """X_name stands for the foreign key X_id, and XName for XId."""
        rules, taken = [], [*self.table.columns, *(rule.file_columns[0] for rule in self._rules)]
        for key in self.table.foreign_keys:
            [column, *more] = key.columns
            title = re.sub("(?<=[a-z0-9])I[dD]$", "Name", re.sub("(?i)(?<=[_ ])id$", "name", column))
            if not more and not spelled(title, taken):
                parent = self._db.table(key.parent, key.schema)
                if name := _name_column(parent, title):
                    table = ".".join(filter(None, parent.place))
                    rules.append(
                        NameRule("The schema", [title], column, table, [name], parent.referred_to(key)[0].name)
                    )
        return rules

    def _require(self, names: Sequence[str], plan: Plan, why: str = "which is required") -> None:
        for name in names:
            if name not in plan.sources:
                ways = [name, *(rule.file_columns[0] for rule in self._rules if rule.output == name)]
                ways = [_PROPERTIES] if self.has_properties and name != next(iter(self.table.columns)) else ways
                raise InputError(f"The file lacks the column {' or '.join(map(repr, ways))}, {why}. Add it.")

    def _choose_key(self, plan: Plan, given: Sequence[str]) -> None:
        table = self.table
        if self.json:
            plan.key = list(table.columns)[:2]
        elif given or self._mapped_key:
            outputs = {rule.file_columns[0]: rule.output for rule in self._rules}
            named = [outputs.get(spelled(name, outputs) or "", name) for name in given]
            who = "--key" if given else "The dupmap"
            plan.key = [table.column(name, who).name for name in named or [name for _, name in self._mapped_key]]
            self._require(plan.key, plan, f"by which {who.lower()} tells duplicates")
        else:
            keys = [key for key in table.unique_keys if set(key) <= plan.sources.keys()]
            plan.key = min(keys, key=lambda key: any(table.columns[name].nullable for name in key), default=[])
            plan.key_is_unique = True
        if not plan.key:
            raise InputError(
                f"The file has no unique key of {table.name!r}, so a second load would add its rows again. Name the "
                f"columns that identify a row with --key COLUMNS, or in {self.extension}.dupmap (--maps DIR)."
            )


def _name_column(table: Table, title: str) -> str | None:
    """A column that is called so, or else the text that leads the shortest unique key."""
    keyed = [key[0] for key in sorted(table.unique_keys, key=lambda key: (key == table.primary_key, len(key)))]
    texts = [name for name, column in table.columns.items() if column.kind.is_text]
    wanted = ["name", f"{table.name}_name", title, "term", *keyed, "label", "title", *texts[: len(texts) == 1]]
    return next(filter(None, (spelled(name, texts) for name in wanted)), None)
