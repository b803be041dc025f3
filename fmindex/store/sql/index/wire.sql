{# A value as bytes, which store/values.py reads. Bound here, so that readers need no rights on pgvector's schema. #}
{% macro define(bytes) %}
    CREATE OR REPLACE FUNCTION {{ ix.qualified("wire") }}(v {{ ix.value.type }}) RETURNS bytea STABLE PARALLEL SAFE RETURN {{ bytes }};
{% endmacro %}
DO $body$ BEGIN
{% if metric.reads == "vector" %}
    IF {{ ix.value.is_pgvector }} THEN {{ define(ix.value.type_schema ~ ".vector_send(v)") }}
    ELSIF {{ ix.value.is_single }} THEN {{ define("array_send(v)") }}
    ELSE {{ define("array_send(v::float8[])") }} END IF;
{% elif metric.reads in ("bits", "sets") %}
    IF {{ ix.value.is_array }} THEN {{ define("convert_to(array_to_json(fmindex.members(v))::text, 'UTF8')") }}
    ELSE {{ define("varbit_send(fmindex.members(v))") }} END IF;
{% elif metric.reads == "text" %}
    {{ define("convert_to(v::text, 'UTF8')") }}
{% elif metric.reads == "opaque" %}
    {{ define("CASE WHEN num_nulls(v) = 0 THEN convert_to(format('%s', v), 'UTF8') END") }}
{% endif %}
END $body$;
