-- Treating a query as `add` treated the rows. These are the twins of encode_value in ingest/queries.py.
--
-- The comment is that of the indexed column. `add` keeps its recipe there as JSON, but a user may write anything,
-- so it is matched and never parsed. JSON escapes the quotes inside a string, so a match is always a field.
-- The brackets in RETURN (query) keep it from being read as RETURN QUERY.

-- A series: flat, without the NaN that fill it up, and normalised if the rows were.
CREATE OR REPLACE FUNCTION fmindex.encode_query(comment text, query float8[]) RETURNS float8[]
IMMUTABLE PARALLEL SAFE LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $body$
DECLARE
    channels int; steps int; place int; numbers float8[];
    total float8; mean float8; centred float8; deviation float8; is_flat boolean;
BEGIN
    IF comment IS NULL OR query IS NULL OR NOT starts_with(comment, '{"fmindex": ')
       OR NOT (strpos(comment, '"kind": "series"') > 0
               OR (strpos(comment, '"kind": "rows"') > 0 AND strpos(comment, '"warped": true') > 0)) THEN
        RETURN (query);
    END IF;
    channels := coalesce(substring(comment FROM '"channels": ([1-9][0-9]{0,8})'), '1');
    -- A query that is no series of these channels is left for the search to refuse.
    IF cardinality(query) = 0 OR mod(cardinality(query), channels) <> 0 OR array_ndims(query) > 2
       OR array_length(query, 2) <> channels THEN
        RETURN (query);
    END IF;
    numbers := ARRAY(SELECT unnest(query));
    IF array_position(numbers, NULL) IS NOT NULL THEN RETURN (query); END IF;

    place := cardinality(numbers);
    WHILE place > 0 AND numbers[place] = 'NaN' LOOP
        place := place - 1;
    END LOOP;
    steps := (place + channels - 1) / channels;
    numbers := trim_array(numbers, cardinality(numbers) - steps * channels);
    IF steps = 0 OR strpos(comment, '"normalise": true') = 0 THEN RETURN numbers; END IF;

    -- Sums run in order of time. Anything below 1e-150 counts as 0, so no square or quotient underflows.
    <<each_channel>>
    FOR channel IN 1..channels LOOP
        total := 0;
        is_flat := true;
        FOR place IN channel..steps * channels BY channels LOOP
            CONTINUE each_channel WHEN abs(numbers[place]) > float8 '1e150';  -- NaN is greater too
            total := total + numbers[place];
            is_flat := is_flat AND numbers[place] = numbers[channel];
        END LOOP;
        IF abs(total) < float8 '1e-150' THEN total := 0; END IF;
        mean := total / steps;

        total := 0;
        FOR place IN channel..steps * channels BY channels LOOP
            centred := numbers[place] - mean;
            IF abs(centred) >= float8 '1e-150' THEN total := total + centred * centred; END IF;
        END LOOP;
        deviation := sqrt(total / steps);
        -- A channel that is normal already stays as it is, so treating a query twice does no harm.
        CONTINUE WHEN abs(mean) < float8 '1e-9' AND abs(deviation - 1) < float8 '1e-9';

        FOR place IN channel..steps * channels BY channels LOOP
            centred := numbers[place] - mean;
            IF is_flat OR abs(centred) < float8 '1e-150' THEN
                numbers[place] := 0;
            ELSE
                numbers[place] := centred / deviation;
            END IF;
        END LOOP;
    END LOOP;
    RETURN numbers;
END $body$;

-- A text: with composed accents, plain spaces for no-break ones, and no space at its ends.
-- A table of version 1 holds its text as it was written.
CREATE OR REPLACE FUNCTION fmindex.encode_query(comment text, query text) RETURNS text
IMMUTABLE PARALLEL SAFE LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $body$
DECLARE
    spaces text;
BEGIN
    IF comment IS NULL OR query IS NULL OR NOT starts_with(comment, '{"fmindex": ')
       OR strpos(comment, '"kind": "rows"') = 0 OR comment !~ '"form": "(text|set)"'
       OR comment !~ '"version": ([2-9]|[1-9][0-9])' THEN
        RETURN (query);
    END IF;
    spaces := ' ' || chr(9) || chr(10) || chr(11) || chr(12) || chr(13);
    IF getdatabaseencoding() <> 'UTF8' THEN
        -- The server normalises only UTF-8. The Latin encodings have no loose accents, and one no-break space.
        IF starts_with(getdatabaseencoding(), 'LATIN') OR starts_with(getdatabaseencoding(), 'WIN125') THEN
            query := replace(query, chr(160), ' ');
        END IF;
        RETURN btrim(query, spaces);
    END IF;
    spaces := spaces || chr(133) || chr(8232) || chr(8233) || chr(8287) || chr(12288) || chr(65279)
              || (SELECT string_agg(chr(code), '') FROM generate_series(8192, 8203) code);
    RETURN btrim(normalize(translate(query, chr(160) || chr(8199) || chr(8239), '   '), NFC), spaces);
END $body$;

-- A set: each member as a text.
CREATE OR REPLACE FUNCTION fmindex.encode_query(comment text, query text[]) RETURNS text[]
IMMUTABLE PARALLEL SAFE LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $body$
BEGIN
    IF comment IS NULL OR query IS NULL OR NOT starts_with(comment, '{"fmindex": ') THEN RETURN (query); END IF;
    RETURN ARRAY(SELECT fmindex.encode_query(comment, member) FROM unnest(query) member);
END $body$;
