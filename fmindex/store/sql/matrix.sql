{# A compressed matrix. A block holds the weights of a few rows, and their kept cells by place, in rising order.
   Its tables hold the user's data, so no one gets rights on them by default. #}
{% macro own(suffix) %}{{ "fmindex" | name(matrix ~ "_" ~ suffix) }}{% endmacro %}
{% set settings = "STABLE LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off" %}

{% macro exists() %}SELECT to_regclass(format('fmindex.%I', {{ matrix | literal }} || '_block')) IS NOT NULL{% endmacro %}

{% macro drop() %}
DROP FUNCTION IF EXISTS {{ own("cell") }}(bigint, bigint), {{ own("cell") }}(text, text), {{ own("row") }}(bigint), {{ own("row") }}(text),
    {{ own("sum") }}(bigint[], bigint[]), {{ own("row_number") }}, {{ own("column_number") }};
DROP TABLE IF EXISTS {{ own("block") }}, {{ own("columns") }}, {{ own("rows") }};
{% endmacro %}

{% macro create() %}
CREATE TABLE {{ own("block") }} (number int, weights real[], places int2[], cells float8[]) WITH (toast_tuple_target = 8160);
CREATE TABLE {{ own("columns") }} (number int, total float8, weights real[], label text) WITH (toast_tuple_target = 8160);
CREATE TABLE {{ own("rows") }} (number bigint, label text);
COMMENT ON TABLE {{ own("block") }} IS '{"fmindex": 1}';
{% endmacro %}

{% macro copy(table) %}COPY {{ own(table) }} FROM STDIN (FORMAT binary, FREEZE){% endmacro %}

{% macro sizes() %}
SELECT pg_total_relation_size(format('fmindex.%I', {{ matrix | literal }} || '_block'))
       + pg_total_relation_size(format('fmindex.%I', {{ matrix | literal }} || '_columns')),
       pg_total_relation_size(format('fmindex.%I', {{ matrix | literal }} || '_rows'))
{% endmacro %}

{% macro finish(rows, columns, concepts, in_block) %}
{% set row_weights %}b.weights[within * {{ concepts }} + 1:(within + 1) * {{ concepts }}]{% endset %}
{% set product %}(SELECT coalesce(sum(u.a::float8 * u.b), 0) FROM (SELECT unnest({{ row_weights }}) AS a, unnest(c.weights) AS b) u){% endset %}
{% macro require(number, count, what) %}
    IF {{ number }} NOT BETWEEN 0 AND {{ count - 1 }} THEN
        RAISE invalid_parameter_value USING MESSAGE = format('There is no {{ what }} %s: pass 0 to {{ count - 1 }}.', {{ number }});
    END IF;
{% endmacro %}
ALTER TABLE {{ own("block") }} ADD PRIMARY KEY (number) WITH (fillfactor = 100);
ALTER TABLE {{ own("columns") }} ADD PRIMARY KEY (number) WITH (fillfactor = 100);
{# COPY leaves up to 64 empty pages, which matter in a small table. #}
DO $body$ DECLARE own regclass; BEGIN
    FOREACH own IN ARRAY ARRAY(SELECT format('fmindex.%I', {{ matrix | literal }} || s) FROM unnest('{_block, _columns}'::text[]) s) LOOP
        CONTINUE WHEN pg_relation_size(own) > 64e6;
        EXECUTE (SELECT format('CLUSTER %s USING %I', own, c.relname) FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid WHERE i.indrelid = own);
    END LOOP;
END $body$;
CREATE INDEX ON {{ own("rows") }} USING btree (hashtext(label)) WITH (fillfactor = 100);

{% for what in ["row", "column"] %}
CREATE FUNCTION {{ own(what ~ "_number") }}(text) RETURNS bigint STRICT {{ settings }} AS $body$
DECLARE
    numbers bigint[] := ARRAY(SELECT l.number FROM {{ own(what ~ "s") }} l WHERE hashtext(l.label) = hashtext($1) AND l.label = $1 LIMIT 2);
BEGIN
    IF cardinality(numbers) = 1 THEN RETURN numbers[1]; END IF;
    RAISE invalid_parameter_value USING MESSAGE = format(
        '%s the label "%s": pass the number of one%s.', CASE cardinality(numbers) WHEN 0 THEN 'No {{ what }} has' ELSE 'Several {{ what }}s have' END, $1,
        (SELECT format(', or a label like "%s"', l.label) FROM {{ own(what ~ "s") }} l WHERE cardinality(numbers) = 0 LIMIT 1)
    );
END $body$;
{% endfor %}

{# width_bucket is a binary search. #}
CREATE FUNCTION {{ own("cell") }}("row" bigint, "column" bigint) RETURNS float8 STRICT {{ settings }} SET enable_seqscan = off AS $body$
DECLARE
    within int; place int2; cell float8;
BEGIN
    {{ require("$1", rows, "row") }}{{ require("$2", columns, "column") }}
    within := $1 % {{ in_block }};
    place := within * {{ columns }} + $2;
    SELECT CASE WHEN b.places[width_bucket(place, b.places)] = place THEN b.cells[width_bucket(place, b.places)] ELSE {{ product }} END
    INTO cell FROM {{ own("block") }} b, {{ own("columns") }} c WHERE b.number = $1 / {{ in_block }} AND c.number = $2;
    RETURN cell;
END $body$;

CREATE FUNCTION {{ own("row") }}("row" bigint) RETURNS float8[] STRICT {{ settings }} AS $body$
DECLARE
    within int := $1 % {{ in_block }};
    b record;
BEGIN
    {{ require("$1", rows, "row") }}
    SELECT * INTO b FROM {{ own("block") }} l WHERE l.number = $1 / {{ in_block }};
    RETURN ARRAY(
        SELECT coalesce(k.cell, {{ product }}) FROM {{ own("columns") }} c
        FULL JOIN (SELECT k.place - within * {{ columns }}, k.cell FROM unnest(b.places, b.cells) k (place, cell) WHERE k.place / {{ columns }} = within) k (number, cell)
        USING (number) ORDER BY number
    );
END $body$;

{# The sum of the rows' weights times that of the columns', and then what the kept cells change. NULL stands for all. #}
CREATE FUNCTION {{ own("sum") }}(rows bigint[] DEFAULT NULL, columns bigint[] DEFAULT NULL) RETURNS float8 {{ settings }} AS $body$
DECLARE
    given bigint; is_chosen boolean[] := array_fill($2 IS NULL, '{ {{ columns }} }'); by_concept float8[];
BEGIN
    FOREACH given IN ARRAY coalesce($1, '{}') LOOP {{ require("given", rows, "row") }} END LOOP;
    FOREACH given IN ARRAY array_remove(coalesce($2, '{}'), NULL) LOOP
        {{ require("given", columns, "column") }}
        is_chosen[given + 1] := true;
    END LOOP;
    IF $1 IS NULL THEN RETURN (SELECT coalesce(sum(c.total), 0) FROM {{ own("columns") }} c WHERE is_chosen[c.number + 1]); END IF;
    by_concept := ARRAY(
        SELECT sum(u.weight::float8) FROM (
            SELECT generate_series(1, {{ concepts }}) AS concept, unnest(c.weights) AS weight FROM {{ own("columns") }} c WHERE is_chosen[c.number + 1]
        ) u GROUP BY u.concept ORDER BY u.concept
    );
    RETURN (
        SELECT coalesce(sum(
            (SELECT coalesce(sum(u.a::float8 * u.b), 0) FROM (SELECT unnest({{ row_weights }}) AS a, unnest(by_concept) AS b) u)
            + (SELECT coalesce(sum(k.cell - {{ product }}), 0) FROM (SELECT unnest(b.places) AS place, unnest(b.cells) AS cell) k
               JOIN {{ own("columns") }} c ON c.number = k.place % {{ columns }}
               WHERE k.place / {{ columns }} = within AND is_chosen[k.place % {{ columns }} + 1])
        ), 0)
        FROM (SELECT DISTINCT r / {{ in_block }}, (r % {{ in_block }})::int FROM unnest($1) r) r (number, within) JOIN {{ own("block") }} b USING (number)
    );
END $body$;

CREATE FUNCTION {{ own("cell") }}("row" text, "column" text) RETURNS float8 STABLE
RETURN {{ own("cell") }}({{ own("row_number") }}($1), {{ own("column_number") }}($2));
CREATE FUNCTION {{ own("row") }}("row" text) RETURNS float8[] STABLE RETURN {{ own("row") }}({{ own("row_number") }}($1));
{% endmacro %}

{# What Python sends. #}
{% macro cell() %}SELECT float8send({{ own("cell") }}(CAST(:row AS bigint), CAST(:column AS bigint))){% endmacro %}
{% macro row() %}SELECT array_send({{ own("row") }}(CAST(:row AS bigint))){% endmacro %}
{% macro sum() %}SELECT float8send({{ own("sum") }}(CAST(CAST(:rows AS text) AS bigint[]), CAST(CAST(:columns AS text) AS bigint[]))){% endmacro %}
{% macro numbers(what) %}SELECT {{ own(what ~ "_number") }}(unnest(CAST(CAST(:labels AS text) AS text[]))){% endmacro %}
