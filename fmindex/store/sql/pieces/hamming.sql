{# Short hashes, in pieces of 16 bits. If two differ in at most n·s + a bits over n pieces, then one of the first a + 1
   pieces differs in at most s, or one of the others in fewer (Norouzi, Punjani and Fleet, 2012). #}
{% set longest = 256 %}

{% macro word(bits) -%}
    (SELECT bit_xor(substring({{ bits }} FROM at FOR 64)::bit(64)::int8) FROM generate_series(1, length({{ bits }}), 64) at)
{%- endmacro %}

{% macro piece(bits) %}(place::int8 << 16 | substring({{ bits }} FROM 16 * place + 1 FOR 16)::bit(16)::int){% endmacro %}

{% macro pieces(value) -%}
SELECT {{ piece("b.bits") }}, b.word
FROM (SELECT m.bits, {{ word("m.bits") }} FROM fmindex.members({{ value }}) m (bits) WHERE length(m.bits) <= {{ longest }} OFFSET 0) b (bits, word),
     generate_series(0, (length(b.bits) - 1) / 16) place
{%- endmacro %}

{% macro declare() %}
    places int := (length(query) + 15) / 16;
    word int8 := {{ word("query") }};
    own int8[]; near int8[]; worst int; tried int;
{% endmacro %}

{% macro count(pieces) %}(SELECT coalesce(sum(l.entries), 0) FROM {{ ix.qualified("piece") }} l WHERE l.piece = {{ pieces }}){% endmacro %}

{% macro near(radius) %}
    near := ARRAY(SELECT own[n + 1] # unnest(fmindex.flips(({{ radius }} - n) / places)) FROM generate_series(0, least(places - 1, {{ radius }})) n);
{% endmacro %}

{% macro entries(most="ALL") -%}
    SELECT e.id, e.differing FROM (
        SELECT u.id, bit_count((u.word # word)::bit(64)) AS differing
        FROM (SELECT unnest(l.ids) AS id, unnest(l.words) AS word FROM {{ ix.qualified("piece") }} l WHERE l.piece = ANY (near) LIMIT {{ most }}) u
    ) e WHERE e.differing <= radius
{%- endmacro %}

{% macro list() %}
    serves := length(query) <= {{ longest }};
    IF NOT serves THEN RETURN; END IF;
    -- The rarest pieces come first. An entry costs about as much as a row of a scan, and looking up a piece thirty times that.
    own := ARRAY(SELECT o.piece FROM (SELECT {{ piece("query") }} FROM generate_series(0, places - 1) place) o (piece)
                 ORDER BY {{ count("o.piece") }});
    IF wanted IS NULL AND radius < 4 * places THEN
        {{ near("floor(radius)::int") }}
        IF cardinality(near) > 64 + budget / 4 THEN RETURN; END IF;
        IF {{ count("ANY (near)") }} > 16 * budget THEN RETURN; END IF;
        ids := ARRAY(SELECT n.id FROM ({{ entries() }}) n LIMIT 2 * budget + 1);
        IF cardinality(ids) > 2 * budget THEN
            ids := NULL;
        ELSE
            ids := ARRAY(SELECT DISTINCT unnest(ids));
        END IF;
    ELSIF wanted IS NOT NULL THEN
        radius := 64;
        FOREACH tried IN ARRAY ARRAY[0, places - 1, 2 * places - 1, 3 * places - 1] LOOP
            {{ near("tried") }}
            EXIT WHEN cardinality(near) > 64 + budget / 4;
            SELECT array_agg(n.id), max(n.differing) INTO ids, worst FROM (
                SELECT DISTINCT * FROM ({{ entries("budget + 8 * wanted") }} ORDER BY e.differing LIMIT places * wanted) a ORDER BY a.differing LIMIT wanted
            ) n;
            IF cardinality(ids) = wanted THEN radius := worst; END IF;
            EXIT WHEN radius <= tried + 2;
        END LOOP;
    END IF;
{% endmacro %}
