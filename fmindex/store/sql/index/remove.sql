{% import "index/parts.sql" as p with context %}

{# Without CASCADE, so that a user's view on a search function stops this, and is not lost. #}
{% macro drop_functions(names) %}
{{ p.on_functions(names, "DROP FUNCTION %s") }}
{% endmacro %}

{% macro public() %}{{ drop_functions(public_functions) }}{% endmacro %}

{% macro everything() %}
{{ drop_functions(functions) }}
DROP FUNCTION IF EXISTS {{ ix.log }} CASCADE;
DROP VIEW IF EXISTS {{ ix.qualified("leaves") }};
DROP TABLE IF EXISTS {% for table in tables %}{{ ix.qualified(table) }}{{ ", " if not loop.last }}{% endfor %};
DROP TYPE IF EXISTS {{ ix.qualified("key") }};
DELETE FROM fmindex.catalog WHERE name = {{ ix.name }};
{% endmacro %}

{# DELETE, since TRUNCATE would take the rows from older snapshots too. #}
{% macro contents() %}
{% for table in tables %}
DELETE FROM {{ ix.qualified(table) }};
{% endfor %}
DELETE FROM fmindex.fit WHERE name = {{ ix.name }};
{% endmacro %}
