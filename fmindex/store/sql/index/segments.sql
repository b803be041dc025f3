{# Writing images and pieces, and taking them out. #}
{% import "index/parts.sql" as p with context %}
{% import "index/plugins.sql" as plugins with context %}

{% macro segments() %}
SELECT segment, sum(cardinality(ids)), count(*) FROM {{ ix.qualified("leaf") }} GROUP BY segment
{% endmacro %}

{% macro remove_segments(segments) %}
WITH gone AS (DELETE FROM {{ ix.qualified("leaf") }} l WHERE l.segment IN ({{ segments | join(", ") }}) RETURNING l.ids)
{% if plugins.pieces_sql %}
, pieces AS (DELETE FROM {{ ix.qualified("piece") }} l WHERE l.segment IN ({{ segments | join(", ") }}))
{% endif %}
DELETE FROM {{ ix.qualified("image") }} i WHERE i.id IN (SELECT unnest(g.ids) FROM gone g)
{% endmacro %}

{% macro written_columns(table) -%}
    {{ {"leaf": "id, segment, ids, heads", "image": "id, leaf, image, " ~ p.keys(), "unusable": "may_match, " ~ p.keys()}[table] }}
{%- endmacro %}

{% macro copy_into(table) %}
COPY {{ ix.qualified(table) }} ({{ written_columns(table) }}) FROM STDIN (FORMAT binary)
{% endmacro %}

{% macro head_type() %}
SELECT typbasetype::bigint FROM pg_type WHERE oid = 'fmindex.cube'::regtype
{% endmacro %}

{# Each image's pieces, from the value that its row has in this snapshot. #}
{% macro entries() -%}
SELECT e.piece, f.segment, i.id, e.word
FROM {{ ix.qualified("leaf") }} f JOIN {{ ix.qualified("image") }} i ON i.leaf = f.id JOIN {{ p.source() }} s ON {{ p.same_key("s.", "i.") }},
     LATERAL ({{ plugins.pieces_sql.pieces("s.value") }}) e (piece, word)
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

{% macro count_unlisted() %}
{% if plugins.pieces_sql %}
SELECT count(DISTINCT m.id) FROM (
    {{ entries() }} WHERE NOT {{ p.is_pending("s.") }}
    EXCEPT SELECT l.piece, l.segment, unnest(l.ids), unnest(l.words) FROM {{ ix.qualified("piece") }} l
) m
{% endif %}
{% endmacro %}

{# Take out what the index holds on pending rows. A leaf's box shrinks with it. #}
{% macro purge() %}
WITH gone AS (
    DELETE FROM {{ ix.qualified("image") }} i WHERE {{ p.is_pending("i.") }} RETURNING i.id, i.leaf
), gone_unusable AS (
    DELETE FROM {{ ix.qualified("unusable") }} u WHERE {{ p.is_pending("u.") }} RETURNING u.may_match
{% if plugins.pieces_sql %}
), touched AS MATERIALIZED (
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
{% endif %}
), by_leaf AS (
    SELECT leaf, array_agg(id) AS ids FROM gone GROUP BY leaf
), emptied AS (
    DELETE FROM {{ ix.qualified("leaf") }} l USING by_leaf g WHERE l.id = g.leaf AND l.ids <@ g.ids
), thinned AS (
    UPDATE {{ ix.qualified("leaf") }} l SET (ids, heads) = (
        SELECT array_agg(h.id), array_agg(h.head) FROM unnest(l.ids, l.heads) h (id, head) WHERE h.id <> ALL (g.ids)
    ) FROM by_leaf g WHERE l.id = g.leaf AND NOT l.ids <@ g.ids
)
SELECT (SELECT count(*) FROM gone) + count(*) AS rows, count(*) FILTER (WHERE NOT may_match OR {{ metric.is_custom }}) AS unusable
FROM gone_unusable
{% endmacro %}
