{# The search, for a metric that the server can compute. #}
{% import "index/parts.sql" as p with context %}
{% import "index/refine.sql" as r with context %}
{% import "index/twins.sql" as twin with context %}
{% set m = twin.m %}
{% set among_type = (ix.keys[0].type if ix.keys | length == 1 else ix.qualified("key")) ~ "[]" %}

{% macro refine(by_key, for_nearest) -%}
{{ (r.nearest if for_nearest else r.within)(p.rows_by_key("chosen_#") if by_key else p.source()) }}
{%- endmacro %}

{# A set operation hashes, where a join of two arrays of unknown length might compare all with all. #}
{% macro choose(arrays) %}
    {{ p.keys("chosen_# := " ~ arrays ~ ";", " ") }}
    IF among_k1 IS NOT NULL THEN
        SELECT {{ p.keys("array_agg(c.#)") }} INTO {{ p.keys("chosen_#") }} FROM (
            SELECT {{ p.collated("unnest(chosen_#)") }} INTERSECT SELECT {{ p.keys("unnest(among_#)") }}
        ) c ({{ p.keys() }});
    END IF;
{% endmacro %}

{% macro public(name, parameter, arguments, among) %}
CREATE OR REPLACE FUNCTION {{ ix.qualified(name) }}(query {{ m.public_type }}, {{ parameter }}{{ ", among " ~ among_type if among }}
    {{- ", exact boolean DEFAULT true" if metric.geometry == "none" }})
RETURNS TABLE ({% for key in ix.keys %}{{ key.name }} {{ key.type }}, {% endfor %}distance float8) STABLE
BEGIN ATOMIC
    SELECT {{ p.keys("s.#") }}, s.distance FROM {{ ix.qualified("search") }}(
        {{ metric.name | literal }}, NULL, NULL, {{ m.from_public("$1") }}, {{ arguments }},
        {{ ("$4" if among else "$3") ~ " IS NOT FALSE" if metric.geometry == "none" else "true" }}, false
        {%- if among and ix.keys | length == 1 %}, coalesce($3, '{}')
        {%- elif among %}, {{ p.keys("ARRAY(SELECT a.# FROM unnest($3) a)") }}{% endif %}

    ) s WHERE (s.report IS NULL OR fmindex.refuse(s.report))
    {%- if metric.reads == "text" %} AND CASE WHEN length($1) > {{ limits.LENGTH }} THEN fmindex.refuse(jsonb_build_object(
        'problem', 'The query has ' || length($1) || ' characters, and the limit is {{ limits.LENGTH }}: cut it.'
    )) ELSE true END{% endif %};
END;
{% endmacro %}

{% macro functions() %}
{% include "index/query.sql" %}

{# A row with a report tells of bad input, or explains the search. With `among`, only rows with those keys count. #}
CREATE OR REPLACE FUNCTION {{ ix.qualified("search") }}(
    metric text, expected jsonb, sent text, query {{ m.query_type }}, radius float8, k bigint, exact boolean, explaining boolean,
    {{ p.keys("among_# @[] DEFAULT NULL") }}
) RETURNS TABLE ({{ p.keys("# @") }}, distance float8, report jsonb)
STABLE ROWS 10 LANGUAGE plpgsql {{ p.settings() }} AS $body$
#variable_conflict use_variable
DECLARE
    asked record; probe record; near record;
    {{ p.keys("chosen_# among_#%TYPE;", " ") }}
    listed bigint := cardinality(among_k1);
    reason text; stages jsonb := '{}';
    wanted bigint; kth float8; most float8;
BEGIN
    IF num_nulls(sent, query) = 2 OR num_nulls(radius, k) = 2 THEN RETURN; END IF;
    asked := {{ ix.qualified("prepare") }}(metric, expected, sent, query, radius, k, exact);
    IF asked.problem IS NOT NULL THEN
        report := jsonb_build_object('problem', asked.problem);
        RETURN NEXT;
        RETURN;
    END IF;
    radius := asked.radius;
    k := asked.k;
    most := {{ r.widen("radius") }};
    reason := coalesce(asked.reason, CASE WHEN listed <= asked.few THEN 'few rows are listed' END);

    IF reason IS NULL THEN
        probe := {{ ix.qualified("probe") }}(asked.query);
        IF probe.head IS NULL THEN reason := 'the query is far from all rows'; END IF;
        wanted := greatest({{ 8 if metric.reads == "text" else 2 }} * k, 8) * greatest(asked.usable / listed, 1);
    END IF;

    {# Any k live rows bound the k-th distance. Where seeds prove to be gone, take more. #}
    WHILE reason IS NULL AND k > 0 AND kth IS NULL LOOP
        near := {{ ix.qualified("seeds") }}(probe.head, probe.image, wanted, asked.budget{{ twin.listing("asked.query") }});
        {{ choose("near.#") }}
        kth := {{ r.kth(p.rows_by_key("chosen_#"), "most", "k") }};
        stages := jsonb_build_object('seeds', near.found_rows);
        {% if metric.geometry == "none" %}
        {{ p.keys("asked.# := asked.# || near.#;", " ") }}  -- the filter may lose them
        {% endif %}
        EXIT WHEN near.found_rows < wanted OR wanted > asked.budget;
        wanted := 4 * wanted;
        IF kth IS NULL AND wanted > listed / 4 THEN reason := 'the listed rows are far from the query'; END IF;
    END LOOP;
    radius := least(radius, kth);
    most := {{ r.widen("radius") }};

    IF reason IS NULL THEN
        near := {{ ix.qualified("filter") }}(probe.head, probe.image, {{ r.reach("radius") }}, asked.budget, explaining{{ twin.listing("asked.query", "radius") }});
        stages := stages || jsonb_strip_nulls(jsonb_build_object(
            'leaves', near.leaves, 'heads', near.heads, 'images', near.images, 'pending', asked.pending
        ));
        IF near.images > asked.budget THEN reason := 'the filter would leave too many rows'; END IF;
    END IF;
    IF reason IS NULL THEN
        {{ choose("near.# || asked.#") }}
    ELSE
        {{ p.keys("chosen_# := among_#;", " ") }}
    END IF;

    IF asked.renamed THEN
        {% set listed_rows %}(
            SELECT * FROM source WHERE $4 IS NULL
            OR ({{ p.keys() }}) IN (SELECT {% for key in ix.keys %}unnest(${{ loop.index + 3 }}){{ ", " if not loop.last }}{% endfor %})
        ){% endset %}
        RETURN QUERY EXECUTE {{ p.over_source(r.closest(listed_rows, "$1", "$2", "$3")) }}
        USING asked.query, radius, k, {{ p.keys("among_#") }};
    ELSIF reason IS NOT NULL AND listed IS NULL AND kth IS NOT NULL THEN
        RETURN QUERY {{ r.nearest(r.in_reach(p.source())) }};
    {% for by_key in [true, false] %}
    {% for for_nearest in [true, false] %}
    ELSIF {{ "(reason IS NULL OR listed IS NOT NULL) AND" if by_key }} k IS {{ "NOT" if for_nearest }} NULL THEN
        RETURN QUERY {{ refine(by_key, for_nearest) }};
    {% endfor %}
    {% endfor %}
    END IF;
    IF explaining THEN
        report := stages || jsonb_build_object('reason', reason);
        RETURN NEXT;
    END IF;
END $body$;

{# `among` has no default, so that a NULL, as array_agg gives for no rows, does not stand for all rows. #}
{% for among in [false, true] %}
{{ public("within", "radius float8", "$2, NULL", among) }}
{{ public("nearest", "k bigint", "NULL, $2", among) }}
{% endfor %}

{% include "index/pairs.sql" %}
{% endmacro %}
