{# Storing a mapping. #}
{% import "index/parts.sql" as p with context %}
{% import "index/plugins.sql" as plugins with context %}

{% macro save_pivot() %}
INSERT INTO {{ ix.qualified("pivot") }} SELECT :number, {{ p.source_columns() }} FROM {{ ix.table }} t
WHERE t.tableoid = CAST(:part AS oid) AND t.ctid = CAST(:place AS tid)
{% endmacro %}

{% macro save_parameter() %}
INSERT INTO {{ ix.qualified("parameter") }} VALUES (:name, CAST(:shape AS int[]), CAST(:numbers AS float8[]))
{% endmacro %}

{% macro slice_axes() %}
{% if plugins.has_axes %}
INSERT INTO {{ ix.qualified("axis") }}
SELECT number, s.part, s.slice
FROM (SELECT shape, numbers || '{}'::float8[] AS numbers FROM {{ ix.qualified("parameter") }} WHERE name = 'axes' OFFSET 0) o,
     generate_series(1, o.shape[1]) number,
     unnest(fmindex.slices(o.numbers[(number - 1) * o.shape[2] + 1:number * o.shape[2]])) WITH ORDINALITY s (slice, part)
{% endif %}
{% endmacro %}
