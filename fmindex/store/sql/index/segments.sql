{# Writing images, and taking them out. #}
{% import "index/parts.sql" as p with context %}
{% import "index/plugins.sql" as plugins with context %}
{% import "index/pieces.sql" as pieces with context %}

{% macro segments() %}
SELECT segment, sum(cardinality(ids)), count(*) FROM {{ ix.qualified("leaf") }} GROUP BY segment
{% endmacro %}

{% macro remove_segments(segments) %}
WITH gone AS (DELETE FROM {{ ix.qualified("leaf") }} l WHERE l.segment IN ({{ segments | join(", ") }}) RETURNING l.ids)
{% if plugins.pieces_sql %}
, {{ pieces.remove_segments(segments) }}
{% endif %}
DELETE FROM {{ ix.qualified("image") }} i WHERE i.id IN (SELECT unnest(g.ids) FROM gone g)
{% endmacro %}

{% macro written_columns(table) -%}
    {{ {"leaf": "id, segment, box, ids, heads", "image": "id, leaf, image, " ~ p.keys(), "unusable": "may_match, " ~ p.keys()}[table] }}
{%- endmacro %}

{% macro copy_into(table) %}
COPY {{ ix.qualified(table) }} ({{ written_columns(table) }}) FROM STDIN (FORMAT binary)
{% endmacro %}

{% macro head_type() %}
SELECT coalesce(nullif(t.typbasetype, 0), t.oid)::bigint FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
WHERE a.attrelid = {{ ix.regclass("image") }} AND a.attname = 'image'
{% endmacro %}

{# Take out what the index holds on pending rows. A leaf's box shrinks with it. #}
{% macro purge() %}
WITH gone AS (
    DELETE FROM {{ ix.qualified("image") }} i WHERE {{ p.is_pending("i.") }} RETURNING i.id, i.leaf
), gone_unusable AS (
    DELETE FROM {{ ix.qualified("unusable") }} u WHERE {{ p.is_pending("u.") }} RETURNING u.may_match
{% if plugins.pieces_sql %}
), {{ pieces.purge() }}
{% else %}
)
{% endif %}
, by_leaf AS (
    SELECT leaf, array_agg(id) AS ids FROM gone GROUP BY leaf
), emptied AS (
    DELETE FROM {{ ix.qualified("leaf") }} l USING by_leaf g WHERE l.id = g.leaf AND l.ids <@ g.ids
), thinned AS (
    UPDATE {{ ix.qualified("leaf") }} l SET (box, ids, heads) = (
        SELECT fmindex.cube_union({{ plugins.box_axes("h.head") }}), array_agg(h.id), array_agg(h.head)
        FROM unnest(l.ids, l.heads) h (id, head) WHERE h.id <> ALL (g.ids)
    ) FROM by_leaf g WHERE l.id = g.leaf AND NOT l.ids <@ g.ids
)
SELECT (SELECT count(*) FROM gone) + count(*) AS rows, count(*) FILTER (WHERE NOT may_match OR {{ metric.is_custom }}) AS unusable
FROM gone_unusable
{% endmacro %}
