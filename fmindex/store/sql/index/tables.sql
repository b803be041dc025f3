{# An index's tables. Each object takes a lock when the schema is dropped, so there are no more of them than are needed. #}
{% import "index/parts.sql" as p with context %}
{% import "index/plugins.sql" as plugins with context %}
{% import "index/pieces.sql" as pieces with context %}
{% set key_columns %}{% for key in ix.keys %}{{ key.alias }} {{ key.type }}{{ key.collate }}{{ ", " if not loop.last }}{% endfor %}{% endset %}
{% set key_aliases = ix.keys | map(attribute="alias") | list %}

{# With statistics, the planner could hand values to a curious reader's operator, and ANALYZE would keep those of
   deleted rows once a table is empty. #}
{% macro without_statistics(table, columns) %}
ALTER TABLE {{ ix.qualified(table) }} {% for column in columns %}ALTER {{ column }} SET STATISTICS 0{{ ", " if not loop.last }}{% endfor %};
{% endmacro %}

{% if ix.keys | length > 1 %}
-- The type of the elements of `among`. It outlives a change of format, as the public functions do.
DO $body$ BEGIN
    CREATE TYPE {{ ix.public("key") }} AS ({{ key_columns }});
EXCEPTION WHEN duplicate_object THEN NULL;
END $body$;
{% endif %}

-- The log has no constraints, since nothing of ours may fail a user's write or restore.
CREATE TABLE {{ ix.qualified("pending") }} ({{ key_columns }}, logged_at timestamptz, is_lost boolean);
ALTER TABLE {{ ix.qualified("pending") }} {% for alias in key_aliases %}ALTER {{ alias }} SET (n_distinct = -1){{ ", " if not loop.last }}{% endfor %};
{{ without_statistics("pending", key_aliases) }}

-- A leaf holds the heads of a few dozen near rows, on one page. `ids` lead to their images.
CREATE TABLE {{ ix.qualified("leaf") }} (
    id bigint CONSTRAINT {{ ix.local("leaf id") }} PRIMARY KEY,
    segment int,
    box fmindex.cube,
    ids bigint[],
    heads {{ plugins.points_type }}
);
CREATE INDEX {{ ix.local("leaf box") }} ON {{ ix.qualified("leaf") }} USING gist (box);
ALTER TABLE {{ ix.qualified("leaf") }} ALTER ids SET STORAGE PLAIN, ALTER heads SET STORAGE PLAIN;
{{ without_statistics("leaf", ["box", "ids", "heads"]) }}

-- `image` is NULL where the head says it all.
CREATE TABLE {{ ix.qualified("image") }} (id bigint, leaf bigint, image {{ plugins.point_type }}, {{ key_columns }});
CREATE INDEX {{ ix.local("image id") }} ON {{ ix.qualified("image") }} (id);
CREATE INDEX {{ ix.local("image keys") }} ON {{ ix.qualified("image") }} ({{ p.keys() }});
{{ without_statistics("image", ["image"]) }}

{% if plugins.pieces_sql %}
{{ pieces.table() }}
{% endif %}

-- The rows that have no image. Every search refines those that may match all the same.
CREATE TABLE {{ ix.qualified("unusable") }} (may_match boolean, {{ key_columns }});
{% if metric.has_unmapped_matches %}
CREATE INDEX {{ ix.local("may match") }} ON {{ ix.qualified("unusable") }} (may_match) WHERE may_match;
{% endif %}
{{ without_statistics("unusable", key_aliases) }}

-- The fit. Its unique indexes keep a restore of data alone from adding a second fit to this one.
CREATE TABLE {{ ix.qualified("pivot") }} (number int, value {{ ix.value.type }}{{ ix.value.collate }}, {{ key_columns }});
CREATE UNIQUE INDEX {{ ix.local("pivot id") }} ON {{ ix.qualified("pivot") }} (number);
{{ without_statistics("pivot", ["value"] + key_aliases) }}
CREATE TABLE {{ ix.qualified("parameter") }} (name text, shape int[], numbers float8[]);
CREATE UNIQUE INDEX {{ ix.local("parameter id") }} ON {{ ix.qualified("parameter") }} (name);
{{ without_statistics("parameter", ["numbers"]) }}
{% if plugins.has_axes %}
-- The fit's axes again, in the form that SQL can multiply.
CREATE TABLE {{ ix.qualified("axis") }} (number int, part int, slice {{ plugins.axis_type }}) WITH (toast_tuple_target = 8160);
CREATE UNIQUE INDEX {{ ix.local("axis id") }} ON {{ ix.qualified("axis") }} (number, part);
{{ without_statistics("axis", ["slice"]) }}
{% endif %}

-- Under a publication of all tables, a DELETE needs a replica identity.
{% for table in plugins.tables %}
ALTER TABLE {{ ix.qualified(table) }} REPLICA IDENTITY {{ "DEFAULT" if table == "leaf" else "FULL" }}, ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON {{ ix.qualified(table) }} FOR SELECT USING ((SELECT fmindex.may_read({{ ix.name }})));
{% endfor %}

-- Under a policy the planner may not use GiST, as cube's operators are not leakproof. This view makes the same test,
-- once, before any row is read. The subquery makes it read-only.
CREATE VIEW {{ ix.qualified("leaves") }} AS
SELECT l.id, l.box, l.ids, l.heads FROM (SELECT * FROM {{ ix.qualified("leaf") }}) l WHERE fmindex.may_read({{ ix.name }});
