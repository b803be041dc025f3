{% macro of(name) %}(SELECT o.numbers FROM {{ ix.qualified("parameter") }} o WHERE o.name = '{{ name }}'){% endmacro %}

{% macro with_height(coordinates, squared_length, floor="0") -%}
    sqrt(greatest({{ squared_length }} - coalesce((SELECT sum(x * x) FROM unnest({{ coordinates }}) x WHERE abs(x) > 1e-150), 0), 0) + {{ floor }} ^ 2) || {{ coordinates }}
{%- endmacro %}
