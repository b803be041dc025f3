{# All pairs, for a metric that the server can compute. #}
{% import "index/parts.sql" as p with context %}
{% import "index/twins.sql" as twin with context %}
{% set m, apart = twin.m, twin.apart %}
{% set sides %}{{ p.keys("left_# @") }}, {{ p.keys("right_# @") }}{% endset %}

{# A search from the row s. One that has no distance gives a report, and so no pairs. #}
{% macro search(among="") -%}
    {{ ix.qualified("search") }}({{ metric.name | literal }}, NULL, NULL, {{ m.from_public("s.value") }}::{{ m.query_type }}, $1, NULL, true, false{{ among }})
{%- endmacro %}

{% macro in_order(pairs) -%}
    SELECT * FROM ({{ pairs }}) j ({{ p.keys("left_#") }}, {{ p.keys("right_#") }}, d) ORDER BY d, {{ p.collated("left_#") }}, {{ p.collated("right_#") }}
{%- endmacro %}

{# The two rows' keys, the smaller first. #}
{% macro both_ways(a, b) -%}
    {% for first, second in [(a, b), (b, a)] %}{% for key in ix.keys -%}
    CASE WHEN {{ p.key_before(a, b) }} THEN {{ first }}.{{ key.alias }} ELSE {{ second }}.{{ key.alias }} END{{ ", " if not loop.last }}
    {%- endfor %}{{ ", " if loop.first }}{% endfor %}
{%- endmacro %}

{% macro is_pending(row) %}({{ p.keys(row ~ ".#") }}) IN (SELECT * FROM pending){% endmacro %}

{# The keys of the rows whose images are within reach of each other, leaf by leaf, or else that share pieces. #}
CREATE OR REPLACE FUNCTION {{ ix.qualified("near_pairs") }}(radius float8) RETURNS TABLE ({{ sides }})
STABLE LANGUAGE plpgsql {{ p.settings() }} SET enable_seqscan = off AS $body$
#variable_conflict use_variable
DECLARE
    terms float8[] := (SELECT o.numbers FROM {{ ix.qualified("parameter") }} o WHERE o.name = 'terms');
    leaf record; centres fmindex.cubes; reach float8; lefts bigint[]; rights bigint[];
BEGIN
    {% if twin.pieces %}
    {% set listed %}{{ ix.qualified("listed") }}({{ m.from_public("s.value") }}::{{ m.query_type }}, radius, NULL, 1000000000000){% endset %}
    {% set imaged %}(SELECT i.id, s.* FROM {{ ix.qualified("image") }} i JOIN {{ p.source() }} s ON {{ p.same_key("s", "i") }} WHERE s.value IS NOT NULL){% endset %}
    IF (SELECT bool_or(l.ids IS NOT NULL) FROM (SELECT * FROM {{ imaged }} s LIMIT 20) s, {{ listed }} l) THEN
        RETURN QUERY SELECT {{ both_ways("s", "b") }} FROM {{ imaged }} s, {{ listed }} l,
        LATERAL (SELECT unnest(coalesce(l.ids, ARRAY(SELECT i.id FROM {{ ix.qualified("image") }} i)))) n (id) JOIN {{ ix.qualified("image") }} b USING (id)
        WHERE n.id > s.id AND ({{ p.key_before("s", "b") }} OR {{ p.key_before("b", "s") }});
        RETURN;
    END IF;
    {% endif %}
    FOR leaf IN SELECT l.box, l.ids, l.heads FROM {{ ix.qualified("leaves") }} l LOOP
        SELECT max({{ twin.reach("radius", "h.head", "terms") }}), array_agg(fmindex.box_axes(h.head)) INTO reach, centres
        FROM (SELECT unnest(leaf.heads) AS head) h;
        SELECT array_agg(n.id), array_agg(n.other_id) INTO lefts, rights FROM (
            SELECT c.id, c.head, {{ apart }}(c.head, fmindex.zero()) AS size, unnest(c.ids) AS other_id, unnest(c.heads) AS other_head FROM (
                SELECT unnest(leaf.ids) AS id, unnest(leaf.heads) AS head, unnest(centres) AS centre, l.box, l.ids, l.heads
                FROM {{ ix.qualified("leaves") }} l
                WHERE fmindex.box_overlaps(l.box, leaf.box, reach) AND {{ apart }}(l.box, leaf.box) <= reach AND l.ids[1] >= leaf.ids[1]
            ) c WHERE {{ apart }}(c.box, c.centre) <= reach
        ) n WHERE {{ twin.inside("n.other_head", "n.head") }} AND n.id < n.other_id;
        CONTINUE WHEN lefts IS NULL;
        RETURN QUERY SELECT {{ both_ways("a", "b") }}
        FROM unnest(lefts, rights) n (id, other_id) JOIN {{ ix.qualified("image") }} a USING (id) JOIN {{ ix.qualified("image") }} b ON b.id = n.other_id
        WHERE (a.image IS NULL OR {{ apart }}(a.image, b.image) <= reach) AND ({{ p.key_before("a", "b") }} OR {{ p.key_before("b", "a") }});
    END LOOP;
END $body$;

{% set from_each_row %}
    SELECT {{ p.keys("s.#") }}, {{ p.keys("n.#") }}, n.distance FROM source s, {{ search() }} n
    WHERE n.report IS NULL AND {{ p.key_before("s", "n") }}
{% endset %}

{% set from_each_other_row %}
    SELECT {{ p.keys("n.#") }}, {{ p.keys("s.#::@") }}, n.distance FROM other s, {{ search() }} n WHERE n.report IS NULL
{% endset %}

{# Rows that have images are paired by those. A search from each pending row finds the rest. #}
{% set by_leaves %}
    WITH pending AS MATERIALIZED (SELECT {% for key in ix.keys %}unnest(${{ loop.index + 1 }}){{ key.collate }}{{ ", " if not loop.last }}{% endfor %}),
    near AS (
        SELECT DISTINCT {{ p.collated("c.left_#") }}, {{ p.collated("c.right_#") }} FROM {{ ix.qualified("near_pairs") }}($1) c
        WHERE ({{ p.keys("c.left_#") }}) NOT IN (SELECT * FROM pending) AND ({{ p.keys("c.right_#") }}) NOT IN (SELECT * FROM pending)
    )
    {% if twin.prepared %}
    SELECT {{ p.keys("s.#") }}, {{ p.keys("n.#") }}, n.distance
    FROM (SELECT {{ p.keys("c.left_# AS #") }}, {{ p.keys("array_agg(c.right_#) AS among_#") }} FROM near c GROUP BY {{ p.keys("c.left_#") }}) g
    JOIN source s USING ({{ p.keys() }}), {{ search(", " ~ p.keys("g.among_#")) }} n WHERE n.report IS NULL
    {% else %}
    SELECT * FROM (
        SELECT {{ p.keys("s.#") }}, {{ p.keys("n.#") }}, {{ ix.qualified("distance") }}(n.value, {{ m.from_public("s.value") }}::{{ m.query_type }}, $1) AS d
        FROM (SELECT {{ p.keys("c.left_# AS #") }}, c.* FROM near c) c JOIN source s USING ({{ p.keys() }})
        JOIN source n ON {% for key in ix.keys %}n.{{ key.alias }} {{ key.equals }} c.right_{{ key.alias }}{{ " AND " if not loop.last }}{% endfor %} OFFSET 0
    ) e WHERE e.d <= $1
    {% endif %}
    UNION ALL
    SELECT {{ both_ways("s", "n") }}, n.distance FROM (SELECT * FROM source s WHERE {{ is_pending("s") }}) s, {{ search() }} n
    WHERE n.report IS NULL AND ({{ p.key_before("s", "n") }} OR NOT {{ is_pending("n") }})
{% endset %}

CREATE OR REPLACE FUNCTION {{ ix.qualified("join") }}(radius float8, other text) RETURNS TABLE ({{ sides }}, distance float8)
STABLE LANGUAGE plpgsql {{ p.settings() }} AS $body$
DECLARE
    asked record := {{ ix.qualified("prepare") }}(NULL, NULL, NULL, NULL, radius, NULL, true);
    problem text := coalesce(asked.problem, fmindex.why_unlike({{ ix.name }}, other));
BEGIN
    IF radius IS NULL THEN RETURN; END IF;
    IF problem IS NOT NULL THEN RAISE invalid_parameter_value USING MESSAGE = problem; END IF;
    IF other IS NOT NULL THEN
        RETURN QUERY EXECUTE 'WITH other AS NOT MATERIALIZED (' || fmindex.source(other) || ') ' || $sql${{ in_order(from_each_other_row) }}$sql$
        USING asked.radius;
    ELSIF asked.reason IS NOT NULL OR 2 * asked.pending >= asked.usable OR {{ twin.mapping.one_sided is defined }} THEN
        RETURN QUERY EXECUTE {{ p.over_source(in_order(from_each_row)) }} USING asked.radius;
    ELSE
        RETURN QUERY EXECUTE {{ p.over_source(in_order(by_leaves)) }} USING asked.radius, {{ p.keys("asked.#") }};
    END IF;
END $body$;

CREATE OR REPLACE FUNCTION {{ ix.qualified("pairs") }}(radius float8, other text DEFAULT NULL)
RETURNS TABLE ({% for side in ["left_", "right_"] %}{% for key in ix.keys %}{{ key.name | replace('"', '"' ~ side, 1) }} {{ key.type }}, {% endfor %}{% endfor %}distance float8)
STABLE BEGIN ATOMIC
    SELECT * FROM {{ ix.qualified("join") }}($1, $2);
END;
