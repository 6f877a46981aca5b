"""Every kind of asset, declared once. docs/design.md shows how to add one.

A catalog never lets go of an attribute, a supertype or a relationship's ends and category. So a release may only
add optional attributes and new kinds here.
"""

from collections.abc import Mapping
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, Self

from metamodel import scanned
from metamodel.declaration import Declaration, Relationship

BOOKKEEPING = dict.fromkeys(
    (
        "appliedMarks",
        "obsoleteSince",
        "restoredAt",
        "keptBy",
        "exportDigests",
        "writtenName",
        "writtenValues",
        "suggestedName",
        "formerCollections",
    ),
    "string",
)
"""The attributes that every kind has, for the bridge's own notes."""

PROCESS_ENDS = {"inputs": "dataset_process_inputs", "outputs": "process_dataset_outputs"}
"""The catalog's own relationships between a process and datasets, by the process's attribute."""

LINEAGE_ENDS = {"inputToProcesses": "inputs", "outputFromProcesses": "outputs"}
"""The attributes in which a dataset shows those relationships, each with the process's attribute."""


class End(NamedTuple):
    """A relationship, seen from one of its two kinds."""

    relationship: Relationship
    is_written_here: bool

    @property
    def is_single(self) -> bool:
        return self.is_written_here and not self.relationship.many


class Kind(StrEnum):
    """A parent comes before its children. The value ends the type's name."""

    declared: Declaration

    def __new__(cls, value: str, declared: Declaration | None = None) -> Self:
        kind = str.__new__(cls, value)
        kind._value_ = value
        if declared:
            kind.declared = declared
        return kind

    SERVER = (
        "server",
        Declaration(
            noun="server",
            plural="servers",
            description="A Denodo server",
            name_format="",
            parent=None,
            attributes={"formatVersion": "int", "jdbcAddress": "string", "postgresqlAddress": "string"},
            is_described=False,
        ),
    )
    DATABASE = (
        "db",
        Declaration(
            noun="database",
            plural="databases",
            description="A Denodo database",
            name_format="/{database}",
            parent=Relationship(
                name="server_db", end="server", target="server", other_end="databases", category="AGGREGATION"
            ),
            attributes={"vdbname": "string", "pendingRenames": "string"},
            supertypes=("azure_resource",),
        ),
    )
    DATASOURCE = (
        "datasource",
        Declaration(
            noun="data source",
            plural="datasources",
            description="A Denodo data source",
            name_format="/{database}/datasources/{detail}/{name}",
            parent=Relationship(name="db_datasource", end="db", target="db", other_end="datasources"),
            attributes=dict.fromkeys(("vdbName", "datasourceType", "folder", "adapter", "address"), "string"),
            supertypes=("azure_resource",),
        ),
    )
    VIEW = (
        "view",
        Declaration(
            noun="view",
            plural="views",
            description="A Denodo view",
            name_format="/{database}/views/{name}",
            parent=Relationship(name="db_view", end="db", target="db", other_end="views", category="AGGREGATION"),
            attributes=dict.fromkeys(
                ("vdbName", "catalogURL", "viewType", "folder", "lineageCache", "formerNames"), "string"
            ),
            links=(
                Relationship(name="datasource_view", end="datasource", target="datasource", other_end="views"),
                Relationship(
                    name="view_dependency",
                    end="dependencies",
                    target="view",
                    other_end="used_by",
                    many=True,
                    is_first_end=True,
                ),
            ),
            supertypes=("Purview_Table", "DataSet"),
            options={"schemaElementsAttribute": "columns"},
        ),
    )
    COLUMN = (
        "column",
        Declaration(
            noun="column",
            plural="columns",
            description="A column of a Denodo view",
            name_format="/{database}/views/{name}#{detail}",
            parent=Relationship(
                name="view_column", end="view", target="view", other_end="columns", category="COMPOSITION"
            ),
            attributes={
                "vdbName": "string",
                "viewName": "string",
                "data_type": "string",
                "position": "int",
                "nullable": "boolean",
                "isPrimaryKey": "boolean",
                "expression": "string",
                "propagatedFrom": "string",
            },
            supertypes=("DataSet",),
            options={"schemaAttributes": '["data_type"]'},
        ),
    )
    PROCESS = (
        "process",
        Declaration(
            noun="process",
            plural="processes",
            description="The lineage of a Denodo view",
            name_format="/{database}/views/{name}/{detail}",
            parent="view",
            attributes=dict.fromkeys(
                (
                    "vdbName",
                    "viewName",
                    "columnMapping",
                    "linkedInputs",
                    "linkedOutputs",
                    "sourceDigest",
                    "filledBy",
                    "columnUses",
                ),
                "string",
            ),
            supertypes=("Process",),
            is_described=False,
        ),
    )
    ASSOCIATION = (
        "association",
        Declaration(
            noun="association",
            plural="associations",
            description="An association or foreign key between two Denodo views",
            name_format="/{database}/associations/{name}",
            parent=Relationship(
                name="db_association", end="db", target="db", other_end="associations", category="AGGREGATION"
            ),
            attributes={
                "vdbName": "string",
                **{side + part: "string" for side in ("left", "right") for part in ("View", "Role", "Multiplicity")},
                "columnPairs": "string",
                "isForeignKey": "boolean",
                "isInvalid": "boolean",
                "referencedView": "string",
            },
            links=(
                Relationship(name="view_association", end="views", target="view", other_end="associations", many=True),
            ),
        ),
    )
    WEBSERVICE = (
        "webservice",
        Declaration(
            noun="web service",
            plural="webservices",
            description="A REST or SOAP service that publishes Denodo views",
            name_format="/{database}/webservices/{name}",
            parent=Relationship(
                name="db_webservice", end="db", target="db", other_end="webservices", category="AGGREGATION"
            ),
            attributes=dict.fromkeys(("vdbName", "serviceType", "folder"), "string"),
            supertypes=("DataSet",),
            is_rare=True,
        ),
    )
    PROCEDURE = (
        "procedure",
        Declaration(
            noun="procedure",
            plural="procedures",
            description="A stored procedure in Denodo",
            name_format="/{database}/procedures/{name}",
            parent=Relationship(
                name="db_procedure", end="db", target="db", other_end="procedures", category="AGGREGATION"
            ),
            attributes=dict.fromkeys(("vdbName", "folder", "parameters"), "string"),
            supertypes=("DataSet",),
            is_rare=True,
        ),
    )
    POLICY = (
        "policy",
        Declaration(
            noun="policy",
            plural="policies",
            description="A global security policy that may restrict views of one Denodo database",
            name_format="/{database}/policies/{name}",
            parent=Relationship(name="db_policy", end="db", target="db", other_end="policies", category="AGGREGATION"),
            attributes=dict.fromkeys(("vdbName", "state", "audience", "restriction"), "string"),
            links=(
                Relationship(
                    name="view_policy", end="mayRestrictViews", target="view", other_end="policies", many=True
                ),
                Relationship(
                    name="column_policy", end="mayRestrictColumns", target="column", other_end="policies", many=True
                ),
            ),
            is_rare=True,
        ),
    )
    # A new kind goes here.

    JOB = (
        "job",
        Declaration(
            noun="job",
            plural="jobs",
            description="How a job outside Denodo makes one of its outputs",
            name_format="/{database}/{name}/to/{detail}",
            parent=None,
            attributes=dict.fromkeys(
                (
                    *("jobNamespace", "jobName", "outputName"),
                    *("lastRunTime", "lastRunId", "lastRunStatus", "lastRunRowCount"),
                    *("columnMapping", "unlinked", "lineageTime", "linkedInputs", "linkedOutputs", "sourceDigest"),
                ),
                "string",
            ),
            supertypes=("Process",),
            is_described=False,
        ),
    )

    # What `scan` writes. The value is the whole name of the type.
    INSTANCE = "rdbms_instance", scanned.INSTANCE
    SCHEMA = "rdbms_db", scanned.SCHEMA
    TABLE = "rdbms_table", scanned.TABLE
    TABLE_COLUMN = "rdbms_column", scanned.COLUMN
    INDEX = "rdbms_index", scanned.INDEX
    FOREIGN_KEY = "rdbms_foreign_key", scanned.FOREIGN_KEY

    @cached_property
    def rank(self) -> int:
        """Its place in the order above."""
        return list(Kind).index(self)

    @property
    def noun(self) -> str:
        return self.declared.noun

    @cached_property
    def is_scanned(self) -> bool:
        return self.declared.is_scanned

    @cached_property
    def is_process(self) -> bool:
        return "Process" in self.declared.supertypes

    @cached_property
    def parent_link(self) -> Relationship | None:
        parent = self.declared.parent
        return parent if isinstance(parent, Relationship) else None

    @cached_property
    def parent(self) -> "Kind | None":
        parent = self.declared.parent
        return None if parent is None else Kind(parent if isinstance(parent, str) else parent.target)

    @cached_property
    def children(self) -> tuple["Kind", ...]:
        return tuple(kind for kind in Kind if kind.parent is self)

    @cached_property
    def relationships(self) -> tuple[Relationship, ...]:
        """The relationships that it declares."""
        return (self.parent_link, *self.declared.links) if self.parent_link else self.declared.links

    @cached_property
    def ends(self) -> Mapping[str, End]:
        """All of its links to the bridge's kinds, by attribute."""
        incoming = (link for kind in Kind for link in kind.relationships if link.target == self)
        ends = {link.other_end: End(link, is_written_here=False) for link in incoming}
        return ends | {link.end: End(link, is_written_here=True) for link in self.relationships}


DENODO_KINDS = tuple(kind for kind in Kind if not (kind.is_scanned or kind is Kind.JOB))
"""Those that a sync writes."""
SCANNED_KINDS = tuple(kind for kind in Kind if kind.is_scanned)
