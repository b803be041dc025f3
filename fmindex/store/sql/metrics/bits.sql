{# What the metrics on strings of bits share. #}
{% import "metrics/fixed.sql" as fixed with context %}
{% set point = "fmindex.dense(query)" %}
{% set read = "query := fmindex.read_bits(sent, pg_typeof(NULL::" ~ ix.value.type ~ "));" %}

{# Text that is not hex becomes an empty query, which is refused, where NULL would give no rows. #}
{% macro from_public(value) -%}
    CASE WHEN {{ value }} IS NOT NULL THEN coalesce(fmindex.members({{ value }}), CAST(CASE WHEN {{ ix.value.is_array }} THEN '{NULL}' ELSE '' END AS {{ ix.value.members_type }})) END
{%- endmacro %}

{% macro declare() %}length int;{% endmacro %}

{% macro prepare() %}
    IF length(query) = 0 THEN
        problem := 'The query is empty, or is not hexadecimal: pass a value like those in the column.';
        EXIT checks;
    END IF;
    {{ fixed.require_length("length(query)", "length(fmindex.members(s.value))", "bits") }}
{% endmacro %}
