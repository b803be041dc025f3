{# Without CASCADE, so that a user's view on a search function stops this, and is not lost. #}
{% macro drop_functions(names) %}
{% for name in names %}
DROP FUNCTION IF EXISTS {{ ix.own(name) }};
{% endfor %}
{% endmacro %}

{% macro public_functions() %}{{ drop_functions(["within", "nearest"]) }}{% endmacro %}

{% macro everything() %}
{{ drop_functions(functions) }}
DROP FUNCTION IF EXISTS {{ ix.log }} CASCADE;
DROP VIEW IF EXISTS {{ ix.own("leaves") }};
DROP TABLE IF EXISTS {% for table in tables %}{{ ix.own(table) }}{{ ", " if not loop.last }}{% endfor %};
DELETE FROM fmindex.catalog WHERE name = {{ ix.name }};
{% endmacro %}

{# DELETE, since TRUNCATE would take the rows from older snapshots too. #}
{% macro contents() %}
{% for table in tables %}
DELETE FROM {{ ix.own(table) }};
{% endfor %}
DELETE FROM fmindex.fit WHERE name = {{ ix.name }};
{% endmacro %}
