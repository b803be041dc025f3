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

{% macro save_axes() %}
{% if plugins.has_axes %}
INSERT INTO {{ ix.qualified("axis") }} {{ plugins.mapping_sql.axes() }}
{% endif %}
{% endmacro %}
