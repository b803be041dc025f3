{# The SQL that is particular to the index's metric and mapping. Where only Python computes the distance, there is none.

   `metric_sql` is metrics/NAME.sql. It must give:
     query_type, public_type  the type of a query inside the search, and in the public functions
     from_public              turns the second of those into the first
     read                     sets `query` from the text `sent`
     functions                define the function "distance"
     point                    the query as the mapping takes it
   It may give:
     declare, prepare         check the query, and set `problem` if it has no distance
     span                     as Metric.span in Python
     prepared                 what `prepare` works out for a function "estimate" that is cheaper than the distance
     upper_bound              a cheap bound on a row's distance, where the distance itself can be very costly
     has_changed              whether the distance is no longer the one that was fitted
     has_pieces               set if there is a pieces/NAME.sql

   `mapping_sql` is mappings/KIND.sql. It must give `declare` and `probe`. It may give its own `reach`, and `also`, which
   is a further test of images. If its images are no cubes, it gives all that has a default below.

   `pieces_sql` is pieces/NAME.sql. It gives `pieces`, which selects each piece of a value with its word, and `declare`
   and `list`, which make the body of the function "listed". It may give `members` and `column_source`, for the bit
   columns of pieces/columns.sql. #}
{% set metric_sql, mapping_sql, pieces_sql = {}, {}, none %}
{% if metric.in_sql %}
    {% import "metrics/" ~ metric.template ~ ".sql" as imported_metric with context %}
    {% import "mappings/" ~ ("halves" if ix.has_half_images else metric.mapping.kind) ~ ".sql" as imported_mapping with context %}
    {% set metric_sql, mapping_sql = imported_metric, imported_mapping %}
{% endif %}
{% if metric_sql.has_pieces is defined %}
    {% import "pieces/" ~ metric.template ~ ".sql" as imported_pieces with context %}
    {% set pieces_sql = imported_pieces %}
{% endif %}
{% set prepared = metric_sql.prepared | default([]) %}

{# The types of an image, of a list of them and of an axis. Leaves have boxes that are cubes, whatever the images are. #}
{% set point_type = mapping_sql.point_type | default("fmindex.cube") %}
{% set points_type = mapping_sql.points_type | default("fmindex.cubes") %}
{% set axis_type = mapping_sql.axis_type | default("fmindex.cube") %}
{% set box_distance = "fmindex." ~ metric.mapping.norm %}
{% set image_distance = mapping_sql.image_distance | default(box_distance) %}

{% macro box_axes(head) -%}
    {{ mapping_sql.box_axes(head) if mapping_sql.box_axes is defined else "fmindex.box_axes(" ~ head ~ ")" }}
{%- endmacro %}

{% macro length_of(head) -%}
    {{ mapping_sql.length_of(head) if mapping_sql.length_of is defined else image_distance ~ "(" ~ head ~ ", fmindex.zero())" }}
{%- endmacro %}

{% macro head_cost(head) %}{{ mapping_sql.head_cost(head) if mapping_sql.head_cost is defined else 0.05 }}{% endmacro %}

{# The tables that this index has. #}
{% set has_axes = mapping_sql.has_axes is defined %}
{% set tables = ["pending", "leaf", "image", "unusable", "pivot", "parameter"]
                + (["axis"] if has_axes else []) + (["piece"] if pieces_sql else []) %}

{# How far a match's image may lie from this head, whose length is `size`. #}
{% macro reach(radius, head, size, terms) -%}
{% if mapping_sql.reach is defined -%}
    {{ mapping_sql.reach(radius, head, terms) }}
{%- else -%}
    fmindex.reach({{ terms }}, {{ size }}, {{ metric_sql.span(radius, head) if metric_sql.span is defined else radius }})
{%- endif %}
{%- endmacro %}

{# Where there are pieces, the functions "seeds" and "filter" take the query and the radius too. #}
{% macro piece_arguments(query, radius="0") %}{{ ", " ~ query ~ ", " ~ radius if pieces_sql }}{% endmacro %}

{# Whether an image is within `reach` of the centre, whose length is `size`. #}
{% macro inside(image, centre) -%}
    {{ image_distance }}({{ image }}, {{ centre }}) <= reach{{ " AND " ~ mapping_sql.also(image, centre) if mapping_sql.also is defined }}
{%- endmacro %}
