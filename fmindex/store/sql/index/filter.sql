{# The range query. It sees only images and probes, and so serves every metric. Where pieces serve, they go first. #}
{% import "index/parts.sql" as p with context %}
{% import "index/plugins.sql" as plugins with context %}
{% import "index/pieces.sql" as pieces with context %}
{% set image_distance = plugins.image_distance %}
{% set box_distance = plugins.box_distance %}

{# Seeds are the best images of the best heads in the nearest leaves. Wide heads are so good a guide that fewer will do. #}
{% set leaves_for_seeds = "30" if metric.is_custom else "least(30, 4 + sqrt(all_rows) / 9)::int" %}
{% set heads_for_seeds = "wanted + least(120 + 2 * wanted, 160 + wanted / 4)" %}
{% if ix.has_half_images %}
    {% set leaves_for_seeds = "least(120, 4 + sqrt(all_rows) * (cardinality(head::real[]) / 280.0) ^ 2)::int" %}
    {% set heads_for_seeds = "wanted + least(wanted, 40 + wanted / 4)" %}
{% endif %}

{% macro near_leaves() -%}
{{ ix.qualified("leaves") }} l
    WHERE fmindex.box_overlaps(l.box, centre, reach) AND {{ box_distance }}(l.box, centre) <= reach
{%- endmacro %}

{% macro near_heads() -%}
SELECT h.id FROM (
    SELECT unnest(l.ids) AS id, unnest(l.heads) AS head FROM {{ near_leaves() }}
) h WHERE {{ plugins.inside("h.head", "head") }}
{%- endmacro %}

{% macro near_images() -%}
SELECT count(*), {{ p.aggregated_keys("n.") }}, array_agg(n.bound)
FROM (
    SELECT {{ p.keys("i.") }}, {{ image_distance }}(i.image, image) AS bound FROM {{ ix.qualified("image") }} i
    WHERE i.id = ANY (ids) AND (i.image IS NULL OR {{ plugins.inside("i.image", "image") }})
    LIMIT budget + 1
) n
{%- endmacro %}

{# What the filter would cost, in rows refined, by one row from each of some leaves. A lone hit may be chance. #}
{% macro forecast() -%}
SELECT all_rows * (
    {{ plugins.head_cost("head") }} * count(*) FILTER (WHERE s.stage > 0) + 0.3 * greatest(count(*) FILTER (WHERE s.stage > 1) - 1, 0)
    + greatest(count(*) FILTER (WHERE s.stage > 2) - 1, 0)
) / greatest(count(*), 1) FROM (
    SELECT DISTINCT ON (l.id) CASE
        WHEN {{ box_distance }}(l.box, centre) > reach THEN 0
        WHEN NOT ({{ plugins.inside("l.heads[1]", "head") }}) THEN 1
        WHEN EXISTS (SELECT FROM {{ ix.qualified("image") }} i WHERE i.id = l.ids[1] AND NOT ({{ plugins.inside("i.image", "image") }})) THEN 2
        ELSE 3
    END AS stage
    FROM (SELECT min(l.id), max(l.id) FROM {{ ix.qualified("leaf") }} l) e (first, last), generate_series(1, 24) n,
    LATERAL (SELECT * FROM {{ ix.qualified("leaf") }} l WHERE l.id >= e.first + (e.last - e.first) * n / 25 ORDER BY l.id LIMIT 1) l
) s
{%- endmacro %}

{% macro start(name, arguments, results, purpose) %}
CREATE OR REPLACE FUNCTION {{ ix.qualified(name) }}(
    head {{ plugins.point_type }}, image {{ plugins.point_type }}, {{ arguments }}{{ plugins.piece_arguments("query " ~ plugins.metric_sql.query_type | default(""), "radius float8") }}, {{ results }}
)
STABLE STRICT LANGUAGE plpgsql {{ p.settings() }} SET enable_seqscan = off AS $body$
#variable_conflict use_variable
-- {{ purpose }}
-- cube gives the planner no selectivity, so enable_seqscan chooses the GiST index for it.
DECLARE
    centre fmindex.cube := {{ plugins.box_axes("head") }};
    {% if plugins.mapping_sql.also is defined %}
    size float8 := {{ plugins.length_of("head") }};
    {% endif %}
    all_rows bigint := (SELECT f.rows FROM fmindex.fit f WHERE f.name = {{ ix.name }});
    ids bigint[];
    serves boolean;
BEGIN
{% endmacro %}

{% macro functions() %}
{% if plugins.pieces_sql %}
{{ pieces.functions() }}
{% endif %}

{{ start(
    "filter",
    arguments="reach float8, budget bigint, explaining boolean",
    results="OUT leaves bigint, OUT heads bigint, OUT images bigint, " ~ p.typed_keys("OUT ", arrays=true) ~ ", OUT bounds float8[]",
    purpose="Gives the keys of all rows whose images are within reach, unless there are more than `budget` of them.",
) }}
    {% if plugins.pieces_sql %}
    SELECT * INTO serves, ids FROM {{ ix.qualified("listed") }}(query, radius, NULL, budget);
    IF serves THEN
        images := coalesce(cardinality(ids), budget + 1);
        IF images <= budget THEN
            SELECT {{ p.aggregated_keys("i.") }} INTO {{ p.keys() }} FROM {{ ix.qualified("image") }} i WHERE i.id = ANY (ids);
        END IF;
        RETURN;
    END IF;
    {% endif %}
    IF explaining THEN leaves := (SELECT count(*) FROM {{ near_leaves() }}); END IF;
    {% if metric.has_cheap_scan %}
    -- Where even testing all heads is cheap, just try, and stop if many pass. That mostly spares the forecast.
    IF all_rows * {{ plugins.head_cost("head") }} < budget / 3 THEN
        ids := ARRAY({{ near_heads() }} LIMIT budget / 8 + 1);
        IF cardinality(ids) > budget / 8 THEN ids := NULL; END IF;
    END IF;
    -- A forecast from a few rows shows whether a scan would be quicker.
    IF ids IS NULL THEN
        IF ({{ forecast() }}) > budget THEN
            images := budget + 1;
            RETURN;
        END IF;
    END IF;
    {% endif %}
    IF ids IS NULL THEN ids := ARRAY({{ near_heads() }} LIMIT 3 * budget + 1); END IF;
    heads := cardinality(ids);
    IF heads > 3 * budget THEN
        images := heads;
        RETURN;
    END IF;
    {{ near_images() }} INTO images, {{ p.keys() }}, bounds;
END $body$;

{{ start(
    "seeds",
    arguments="wanted bigint, budget bigint",
    results="OUT found_rows bigint, " ~ p.typed_keys("OUT ", arrays=true),
    purpose="Gives the keys of rows that are probably near. They only set a radius, so a poor guess costs only time.",
) }}
    {% if plugins.pieces_sql %}
    SELECT * INTO serves, ids FROM {{ ix.qualified("listed") }}(query, NULL, wanted, budget);
    {% endif %}
    ids := CASE WHEN serves THEN ids ELSE ARRAY(
        SELECT h.id FROM (
            SELECT unnest(n.ids) AS id, unnest(n.heads) AS head FROM (
                SELECT l.ids, l.heads FROM {{ ix.qualified("leaves") }} l
                ORDER BY {{ box_distance }}(l.box, centre) LIMIT wanted / 20 + {{ leaves_for_seeds }}
            ) n
        ) h ORDER BY {{ image_distance }}(h.head, head) LIMIT {{ heads_for_seeds }}
    ) END;
    SELECT count(*), {{ p.aggregated_keys("n.") }} INTO found_rows, {{ p.keys() }} FROM (
        SELECT {{ p.keys("i.") }} FROM unnest(ids) WITH ORDINALITY h (id, place)
        JOIN {{ ix.qualified("image") }} i ON i.id = h.id
        ORDER BY CASE WHEN serves THEN 0 ELSE {{ image_distance }}(i.image, image) END, h.place LIMIT wanted
    ) n;
END $body$;
{% endmacro %}
