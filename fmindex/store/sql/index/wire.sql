{# A value as bytes, which store/values.py reads. It is bound here, so that readers need no rights on pgvector's schema. #}
{% import "index/plugins.sql" as plugins with context %}
{% macro define(bytes) %}
    CREATE OR REPLACE FUNCTION {{ ix.qualified("wire") }}(v {{ ix.value.type }}) RETURNS bytea STABLE PARALLEL SAFE RETURN {{ bytes }};
{% endmacro %}
DO $body$ BEGIN
{% if metric.reads == "vector" %}
    IF {{ ix.value.is_pgvector }} THEN {{ define(ix.value.type_schema ~ ".vector_send(v::" ~ ix.value.native_type ~ ")") }}
    ELSIF {{ ix.value.is_single }} THEN {{ define("array_send(v)") }}
    ELSE {{ define("array_send(v::float8[])") }} END IF;
{% elif metric.reads in ("bits", "sets") %}
    IF {{ ix.value.is_array }} THEN {{ define("convert_to(array_to_json(fmindex.members(v))::text, 'UTF8')") }}
    ELSE {{ define("varbit_send(fmindex.members(v))") }} END IF;
{% elif metric.reads == "text" %}
    {{ define("convert_to(" ~ plugins.metric_sql.compared("v") ~ ", 'UTF8')") }}
{% elif metric.reads == "any" %}
    {{ define("convert_to(fmindex.exact_text(v" ~ ix.value.to_array ~ "::" ~ ix.value.python_type ~ "), 'UTF8')") }}
{% else %}
    {{ define("convert_to(fmindex.exact_text(v), 'UTF8')") }}
{% endif %}
END $body$;
