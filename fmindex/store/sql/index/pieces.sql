{# Listing images under the pieces of their values, for the metrics that have a pieces/NAME.sql. #}
{% import "index/parts.sql" as p with context %}
{% import "index/plugins.sql" as plugins with context %}
{% import "pieces/columns.sql" as columns with context %}
{% set has_columns = plugins.pieces_sql and plugins.pieces_sql.members is defined %}

{% macro table() %}
-- The images whose values hold a piece, each with a word of 64 bits that bounds its distance.
{% if has_columns %}
-- Other rows hold a bit column each.
{% endif %}
CREATE TABLE {{ ix.qualified("piece") }} (piece bigint, segment int, entries int, ids bigint[], words bigint[]);
CREATE INDEX {{ ix.local("piece piece") }} ON {{ ix.qualified("piece") }} (piece) INCLUDE (entries);
ALTER TABLE {{ ix.qualified("piece") }} ALTER ids SET STORAGE PLAIN, ALTER words SET STORAGE PLAIN,
    ALTER piece SET STATISTICS 0, ALTER ids SET STATISTICS 0, ALTER words SET STATISTICS 0;
{% if has_columns %}
{{ columns.add_to_table() }}
{% endif %}
{% endmacro %}

{% macro functions() %}
CREATE OR REPLACE FUNCTION {{ ix.qualified("listed") }}(
    query {{ plugins.metric_sql.query_type }}, radius float8, wanted bigint, budget bigint, OUT serves boolean, OUT ids bigint[]
) STABLE LANGUAGE plpgsql {{ p.settings() }} SET enable_seqscan = off AS $body$
#variable_conflict use_variable
-- Gives the images that may be within the radius, or `wanted` that are near. If pieces serve but give NULL, the search scans.
DECLARE
    {{ plugins.pieces_sql.declare() }}
BEGIN
    {{ plugins.pieces_sql.list() }}
END $body$;
{% endmacro %}

{# Each image `i` in its leaf `f`, with the row `s` that has its key in this snapshot. If a key repeats, there are several. #}
{% macro images_with_rows() -%}
{{ ix.qualified("leaf") }} f JOIN {{ ix.qualified("image") }} i ON i.leaf = f.id JOIN {{ p.source() }} s ON {{ p.same_key("s.", "i.") }}
{%- endmacro %}

{% macro entries() -%}
SELECT e.piece, f.segment, i.id, e.word
FROM {{ images_with_rows() }}, LATERAL ({{ plugins.pieces_sql.pieces("s.value") }}) e (piece, word)
{%- endmacro %}

{% macro list_pieces() %}
{% if plugins.pieces_sql %}
INSERT INTO {{ ix.qualified("piece") }}
SELECT g.piece, g.segment, cardinality(g.ids[at:at + 239]), g.ids[at:at + 239], g.words[at:at + 239] FROM (
    SELECT e.piece, e.segment, array_agg(e.id) AS ids, array_agg(e.word) AS words
    FROM ({{ entries() }} WHERE f.id > :last_id AND i.id > :last_id) e GROUP BY e.piece, e.segment
) g, generate_series(1, cardinality(g.ids), 240) at
{% endif %}
{% endmacro %}

{# The values of the images after `last_id`, a block at a time. #}
{% macro read_blocks(last_id) %}
COPY (
    SELECT f.segment, array_agg(i.id), array_agg({{ plugins.pieces_sql.column_source("s.value") }}) FROM {{ images_with_rows() }}
    WHERE f.id > {{ last_id }} AND i.id > {{ last_id }} AND s.value IS NOT NULL GROUP BY f.segment, i.id / {{ columns.block_rows }}
) TO STDOUT (FORMAT binary)
{% endmacro %}

{% macro copy_columns() %}
COPY {{ ix.qualified("piece") }} (segment, first_id, member, bits) FROM STDIN (FORMAT binary)
{% endmacro %}

{% macro count_unlisted() %}
{% if plugins.pieces_sql %}
SELECT count(DISTINCT unlisted.id) FROM (
    SELECT m.id FROM (
        {{ entries() }} WHERE NOT {{ p.is_pending("s.") }}
        EXCEPT SELECT l.piece, l.segment, unnest(l.ids), unnest(l.words) FROM {{ ix.qualified("piece") }} l
    ) m
    {% if has_columns %}
    UNION ALL
    SELECT i.id FROM {{ images_with_rows() }}, LATERAL ({{ plugins.pieces_sql.members("s.value") }}) e (member)
    WHERE s.value IS NOT NULL AND NOT {{ p.is_pending("s.") }} AND NOT {{ columns.has_bit("i.id", "e.member") }}
    {% endif %}
) unlisted
{% endif %}
{% endmacro %}

{# Queries for a WITH. #}
{% macro remove_segments(segments) %}
pieces AS (DELETE FROM {{ ix.qualified("piece") }} l WHERE l.segment IN ({{ segments | join(", ") }}))
{% endmacro %}

{# Queries for a WITH in which `gone` has the id and the leaf of each image that is purged. #}
{% macro purge() %}
touched AS MATERIALIZED (
    SELECT e.place, array_agg(e.id) AS ids FROM (
        SELECT l.ctid AS place, unnest(l.ids) AS id FROM {{ ix.qualified("piece") }} l
        WHERE l.segment IN (SELECT f.segment FROM {{ ix.qualified("leaf") }} f JOIN gone g ON g.leaf = f.id)
    ) e WHERE (e.id IN (SELECT g.id FROM gone g)) IS TRUE GROUP BY e.place
), emptied_pieces AS (
    DELETE FROM {{ ix.qualified("piece") }} l USING touched t WHERE l.ctid = t.place AND l.ids <@ t.ids
), thinned_pieces AS (
    UPDATE {{ ix.qualified("piece") }} l SET (entries, ids, words) = (
        SELECT count(*), array_agg(e.id), array_agg(e.word) FROM unnest(l.ids, l.words) e (id, word) WHERE e.id <> ALL (t.ids)
    ) FROM touched t WHERE l.ctid = t.place AND NOT l.ids <@ t.ids
)
{% if has_columns %}
, {{ columns.purge() }}
{% endif %}
{% endmacro %}
