{# The twin of mapping/halves.py, for a column of pgvector's. Its images are halfvecs, and its axes vectors. #}
{% import "mappings/parameters.sql" as parameter with context %}
{% set has_axes = true %}
{% set pgvector = ix.value.type_schema %}
{% set point_type, points_type, axis_type = pgvector ~ ".halfvec", pgvector ~ ".halfvec[]", pgvector ~ ".vector" %}
{% set image_distance = ix.qualified("apart") %}

{% macro box_axes(head) %}fmindex.as_cube(({{ head }}::real[])[1:{{ box_width }}]){% endmacro %}
{% macro length_of(head) %}coalesce(fmindex.length({{ head }}::real[]), 0){% endmacro %}

{# What testing a head costs, as a share of refining a row. #}
{% macro head_cost(head) %}((45 + 0.7 * cardinality({{ head }}::real[])) / 3000){% endmacro %}

{# pgvector's functions are bound here, so that readers need no rights on its schema. The planner inlines them. #}
{% macro functions() %}
{% set pure = "IMMUTABLE PARALLEL SAFE" %}
CREATE OR REPLACE FUNCTION {{ image_distance }}(a {{ point_type }}, b {{ point_type }}) RETURNS float8 {{ pure }}
RETURN {{ pgvector }}.l2_distance(a, b);
CREATE OR REPLACE FUNCTION {{ ix.qualified("product") }}(a {{ axis_type }}, b {{ axis_type }}) RETURNS float8 {{ pure }}
RETURN {{ pgvector }}.inner_product(a, b);
CREATE OR REPLACE FUNCTION {{ ix.qualified("length") }}(a {{ axis_type }}) RETURNS float8 {{ pure }}
RETURN {{ pgvector }}.vector_norm(a);
CREATE OR REPLACE FUNCTION {{ ix.qualified("centred") }}(query {{ axis_type }}, origin {{ axis_type }}) RETURNS {{ axis_type }} {{ pure }}
RETURN {{ pgvector ~ ".l2_normalize(query)" if metric.name == "cosine" else "query" }} OPERATOR({{ pgvector }}.-) origin;
{% endmacro %}

{# The axes that images use, and as number 0 the origin. #}
{% macro axes() %}
SELECT number, 1, o.numbers[(number - 1) * o.shape[2] + 1:number * o.shape[2]]
FROM (SELECT shape, numbers || '{}'::float8[] AS numbers FROM {{ ix.qualified("parameter") }} WHERE name = 'axes' OFFSET 0) o,
     generate_series(1, {{ parameter.of("image_width") }}[1]::int - 1) number
UNION ALL SELECT 0, 1, {{ parameter.of("origin") }}
{% endmacro %}

{# The vectors are held in rows, since a caller may have no right to name their type, and %TYPE takes no escaped name. #}
{% macro declare() %}
    origin {{ ix.qualified("axis") }}; centred {{ ix.qualified("axis") }};
    head_width int; has_height boolean; coordinates float8[]; length float8; step float8;
    in_head float8; in_image float8; total float8; squares_error float8; error float8;
{% endmacro %}

{% macro probe(point) %}
    origin.slice := (SELECT a.slice FROM {{ ix.qualified("axis") }} a WHERE a.number = 0);
    centred.slice := query;
    -- Outside these limits, float32 would overflow, or lose its digits.
    IF greatest({{ ix.qualified("length") }}(centred.slice), {{ ix.qualified("length") }}(origin.slice)) > 1e36 OR terms[1] < 1e-25 THEN RETURN; END IF;
    centred.slice := {{ ix.qualified("centred") }}(centred.slice, origin.slice);
    length := {{ ix.qualified("length") }}(centred.slice) / terms[1];
    IF length > {{ farthest_half_query }} THEN RETURN; END IF;
    SELECT min(o.numbers[1]) FILTER (WHERE o.name = 'head_width'), bool_or(o.name = 'has_height' AND o.numbers[1] <> 0)
    INTO head_width, has_height FROM {{ ix.qualified("parameter") }} o WHERE o.name IN ('head_width', 'has_height');
    SELECT array_agg(c.x), coalesce(sum(c.x * c.x) FILTER (WHERE c.number < head_width), 0), coalesce(sum(c.x * c.x), 0), coalesce(sum(abs(c.x)), 0)
    INTO coordinates, in_head, in_image, total FROM (
        SELECT a.number, {{ ix.qualified("product") }}(a.slice, centred.slice) / terms[1] AS x
        FROM {{ ix.qualified("axis") }} a WHERE a.number > 0 ORDER BY a.number
    ) c;
    in_image := sqrt(greatest(length * length - in_image, 0));
    image := in_image || coordinates;
    head := CASE WHEN has_height THEN sqrt(greatest(length * length - in_head, 0)) || coordinates[1:head_width - 1] ELSE coordinates END;
    size := CASE WHEN has_height THEN length ELSE sqrt(in_head) END;

    -- In float32, each coordinate is off by at most `step`, and so the squared height by at most `squares_error`.
    -- Two heights differ by at most the root of that, and by at most that over either of them.
    step := (cardinality(query) + 8) * 6.1e-8 * length + 1e-15;
    squares_error := 2 * step * total + coalesce(cardinality(coordinates), 0) * step * step;
    error := step * (1 + sqrt(coalesce(cardinality(coordinates), 0))){{ " + 1.3e-7 / terms[1]" if metric.name == "cosine" }};
    IF has_height THEN error := error + least(sqrt(squares_error), squares_error / greatest(in_image, 1e-30)); END IF;
    -- The reach counts this term twice, for the query and for the row.
    terms[2] := terms[2] + error / 2;
{% endmacro %}
