{% import "index/parts.sql" as p with context %}
{% set key_columns %}{% for key in ix.keys %}{{ key.alias }} {{ key.type }}{{ key.collate }}{{ ", " if not loop.last }}{% endfor %}{% endset %}

{% if ix.keys | length > 1 %}
CREATE TYPE {{ ix.qualified("key") }} AS ({{ key_columns }});  -- for `among`
{% endif %}

{# No constraints here: nothing of ours may fail a user's write or restore. #}
CREATE TABLE {{ ix.qualified("pending") }} ({{ key_columns }}, logged_at timestamptz DEFAULT now());

{# A leaf holds the heads of a few dozen near rows, on one page. `ids` lead to their images. #}
CREATE TABLE {{ ix.qualified("leaf") }} (
    id bigint CONSTRAINT {{ ix.local("leaf_id") }} PRIMARY KEY,
    segment int,
    box {{ cube }}.cube GENERATED ALWAYS AS (fmindex.bounding_box(heads)) STORED,
    ids bigint[],
    heads {{ cube }}.cube[]
);
CREATE INDEX {{ ix.local("leaf_box") }} ON {{ ix.qualified("leaf") }} USING gist (box);
{# Without statistics the planner has no values that it could hand to a curious reader's operator. #}
ALTER TABLE {{ ix.qualified("leaf") }} ALTER ids SET STORAGE PLAIN, ALTER heads SET STORAGE PLAIN,
    ALTER box SET STATISTICS 0, ALTER ids SET STATISTICS 0, ALTER heads SET STATISTICS 0;

{# `image` is NULL where the head says it all. #}
CREATE TABLE {{ ix.qualified("image") }} (id bigint, leaf bigint, image {{ cube }}.cube, {{ key_columns }});
CREATE INDEX {{ ix.local("image_id") }} ON {{ ix.qualified("image") }} (id);
CREATE INDEX {{ ix.local("image_keys") }} ON {{ ix.qualified("image") }} ({{ p.keys() }});
ALTER TABLE {{ ix.qualified("image") }} ALTER image SET STATISTICS 0;

{# Under some metrics, the images whose values hold a piece, each with 64 bits that bound its distance. #}
CREATE TABLE {{ ix.qualified("piece") }} (piece bigint, segment int, entries int, ids bigint[], words bigint[]);
CREATE INDEX {{ ix.local("piece_piece") }} ON {{ ix.qualified("piece") }} (piece) INCLUDE (entries);
ALTER TABLE {{ ix.qualified("piece") }} ALTER ids SET STORAGE PLAIN, ALTER words SET STORAGE PLAIN,
    ALTER piece SET STATISTICS 0, ALTER ids SET STATISTICS 0, ALTER words SET STATISTICS 0;

{# The rows that have no image. Every search refines those that may match all the same. #}
CREATE TABLE {{ ix.qualified("unusable") }} (may_match boolean, {{ key_columns }});
CREATE INDEX {{ ix.local("unusable_set") }} ON {{ ix.qualified("unusable") }} (may_match) WHERE may_match;

CREATE TABLE {{ ix.qualified("pivot") }} (number int CONSTRAINT {{ ix.local("pivot_id") }} PRIMARY KEY, value {{ ix.value.type }}, {{ key_columns }});

{# The mapping's numbers, and its axes again in the form that SQL can multiply. The keys keep a restore of data
   alone from adding a second fit to this one. #}
CREATE TABLE {{ ix.qualified("parameter") }} (name text CONSTRAINT {{ ix.local("parameter_id") }} PRIMARY KEY, shape int[], numbers float8[]);
CREATE TABLE {{ ix.qualified("axis") }} (number int, part int, slice {{ cube }}.cube, CONSTRAINT {{ ix.local("axis_id") }} PRIMARY KEY (number, part));

{# ANALYZE leaves the statistics of an emptied table as they were, and they would keep the values of deleted rows. #}
{% for table, columns in [("pending", p.keys()), ("unusable", p.keys()), ("pivot", "value, " ~ p.keys()), ("parameter", "numbers"), ("axis", "slice")] %}
ALTER TABLE {{ ix.qualified(table) }} {% for column in columns.split(", ") %}ALTER {{ column }} SET STATISTICS 0{{ ", " if not loop.last }}{% endfor %};
{% endfor %}
ALTER TABLE {{ ix.qualified("pending") }} {{ p.keys("ALTER # SET (n_distinct = -1)") }};

{# Under a publication of all tables, a DELETE needs a replica identity. #}
{% for table in tables %}
ALTER TABLE {{ ix.qualified(table) }} REPLICA IDENTITY {{ "DEFAULT" if table == "leaf" else "FULL" }}, ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON {{ ix.qualified(table) }} FOR SELECT USING ((SELECT fmindex.may_read({{ ix.name }})));
GRANT SELECT ON {{ ix.qualified(table) }} TO PUBLIC;
{% endfor %}

{# Under a policy the planner may not use GiST, as cube's operators are not leakproof. This view makes the same
   test, once, before any row is read. The subquery makes it read-only. #}
CREATE VIEW {{ ix.qualified("leaves") }} AS
SELECT l.id, l.box, l.ids, l.heads FROM (SELECT * FROM {{ ix.qualified("leaf") }}) l WHERE fmindex.may_read({{ ix.name }});
GRANT SELECT ON {{ ix.qualified("leaves") }} TO PUBLIC;

{# Writers run this through the triggers. They cannot call it themselves, as they cannot use its schema. Its body is bound
   to the log, so whoever drops that drops the triggers too, and no write fails. #}
CREATE FUNCTION {{ ix.log }}({{ p.keys("@") }}) RETURNS boolean SECURITY DEFINER SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    INSERT INTO {{ ix.qualified("pending") }} VALUES ({% for key in ix.keys %}${{ loop.index }}{{ ", " if not loop.last }}{% endfor %});
    SELECT false;
END;
GRANT EXECUTE ON FUNCTION {{ ix.log }} TO PUBLIC;
