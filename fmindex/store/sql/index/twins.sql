{# The metric and its mapping in SQL, as `m` and `mapping`. They are empty where only Python has them.

   metrics/NAME.sql gives `query_type` and `public_type`, with `from_public` between them; `read`, which sets `query`
   from the text `sent`; `functions`, which define NAME_distance; and `point`, the query as the mapping takes it.
   It may give `declare` and
   `prepare`, which check the query and set `problem`; `span`, as in Python; and, with a cheaper NAME_estimate,
   `prepared`, which lists what `prepare` works out for that.

   mappings/KIND.sql gives `declare` and `probe`. It may give its own `reach`, and `also`, a further test of images.

   pieces/NAME.sql, where `has_pieces` is set, gives `pieces`, which selects each piece of a value with its word, and
   `declare` and `list`, the body of NAME_listed. #}
{% import "metrics/" ~ metric.template ~ ".sql" if metric.in_sql else "index/parts.sql" as own_metric with context %}
{% import "mappings/" ~ metric.mapping.kind ~ ".sql" if metric.in_sql else "index/parts.sql" as own_mapping with context %}
{% set m, mapping = (own_metric, own_mapping) if metric.in_sql else ({}, {}) %}
{% import "pieces/" ~ metric.template ~ ".sql" if m.has_pieces is defined else "index/parts.sql" as own_pieces with context %}
{% set pieces = own_pieces if m.has_pieces is defined else none %}
{% set apart = "fmindex." ~ metric.mapping.norm %}
{% set prepared = m.prepared | default([]) %}

{# How far a match's image may lie from this head. #}
{% macro reach(radius, head, terms) -%}
{% if mapping.reach is defined %}{{ mapping.reach(radius, head, terms) }}
{%- else %}fmindex.reach({{ terms }}, {{ apart }}({{ head }}, fmindex.zero()), {{ m.span(radius, head) if m.span is defined else radius }})
{%- endif %}
{%- endmacro %}

{# The last arguments of NAME_seeds and NAME_filter. #}
{% macro listing(query, radius="0") %}{{ ", " ~ query ~ ", " ~ radius if pieces }}{% endmacro %}

{# Whether an image is within `reach` of the centre, whose length is `size`. #}
{% macro inside(image, centre) -%}
    {{ apart }}({{ image }}, {{ centre }}) <= reach{{ " AND " ~ mapping.also(image, centre) if mapping.also is defined }}
{%- endmacro %}
