{# Phrases that an index's statements share. In all of them the user's columns go by value, k1, k2 and so on. #}

{# `pattern` once for each key column, with # standing for its alias and @ for its type. #}
{% macro keys(pattern="#", joint=", ") -%}
    {% for key in ix.keys %}{{ pattern | replace("#", key.alias) | replace("@", key.type) }}{{ joint if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro same_key(a, b) -%}
    {% for key in ix.keys %}{{ a }}.{{ key.alias }} {{ key.equals }} {{ b }}.{{ key.alias }}{{ " AND " if not loop.last }}{% endfor %}
{%- endmacro %}

{% macro source_columns() -%}
    t.{{ ix.value.name }} AS value{% for key in ix.keys %}, t.{{ key.name }} AS {{ key.alias }}{% endfor %}
{%- endmacro %}

{% macro source() -%}
    (SELECT {{ source_columns() }} FROM {{ ix.table }} t)
{%- endmacro %}

{# The live rows whose keys are in the arrays that `arrays` names. OFFSET 0 keeps distances off other rows. #}
{% macro rows_by_key(arrays) -%}
    (SELECT s.* FROM {{ source() }} s
     WHERE EXISTS (SELECT FROM unnest({{ keys(arrays) }}) c ({{ keys() }}) WHERE {{ same_key("s", "c") }}) OFFSET 0)
{%- endmacro %}

{# A value as a user's function gets it. Only float8 reads the same through every driver and format. #}
{% macro for_python(value) -%}
    {{ value }}{{ "::real[]" if ix.value.is_pgvector }}::{{ ix.value.python_type }}
{%- endmacro %}

{% macro settings() -%}
    SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off
{%- endmacro %}
