{# The twin of mapping/products.py. A probe is no row's image, so rows cannot be paired by their images. #}
{% import "mappings/parameters.sql" as parameter with context %}
{% set has_axes = true %}
{% import "mappings/projection.sql" as projection with context %}
{% set axes = projection.axes %}
{% set one_sided = true %}
{% set ordinary, remote, lift = products.ORDINARY, products.REMOTE, products.LIFT %}

{% macro declare() %}
    {{ projection.declare() }} size float8; origin float8[] := {{ parameter.of("origin") }};
{% endmacro %}

{# The terms become the query's product with a step of 1, and the least that counts at radius 0, negated. #}
{% macro probe(point) %}
    size := fmindex.length({{ point }});
    IF (size >= 1e-130) IS NOT TRUE THEN RETURN; END IF;
    length := {{ remote }};
    direction := fmindex.slices(fmindex.direction({{ point }}));
    {{ projection.project() }}
    image := fmindex.as_cube({{ parameter.with_height("coordinates", "length * length", remote * lift) }});
    head := fmindex.as_cube({{ parameter.with_height("coordinates[1:" ~ (box_width - 1) ~ "]", "length * length", remote * lift) }});
    terms := ARRAY[size * terms[1], size * terms[3] * (2 * {{ ordinary }} * terms[1] + terms[3] * coalesce(fmindex.length(origin), 0))
                                    - fmindex.inner_product_distance(origin, {{ point }})];
{% endmacro %}

{% macro reach(radius, head, terms) -%}
    sqrt({{ remote ** 2 * (1 + lift ** 2) + ordinary ** 2 }} + 2 * {{ remote }} * (least(greatest(
        {{ radius }} + {{ terms }}[2] + {{ ordinary }} * {{ terms }}[1], 0), 3 * {{ ordinary }} * {{ terms }}[1]
    ) / {{ terms }}[1] - {{ ordinary }}))
{%- endmacro %}
