{# The twin of Counts in mapping/sums.py. #}
{% import "mappings/sums.sql" as sums with context %}
{% set declare, probe = sums.declare, sums.probe %}

{% macro also(image, centre) -%}
    fmindex.l1({{ image }}, {{ centre }}) * (2 * size + reach) <= reach * (size + fmindex.l1({{ image }}, fmindex.zero())) * (1 + 1e-9)
{%- endmacro %}
