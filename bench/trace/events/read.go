package events

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json/jsontext"
)

// ErrNotTrace is the cause where a file is not a trace at all, as opposed to a damaged one.
var ErrNotTrace = errors.New("not a PyTorch trace")

// Read reads a trace: JSON or gzipped JSON, an object with traceEvents or a bare array of events.
func Read(ctx context.Context, path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r := reader{source: newSource(ctx, file), tables: newTables(path)}
	r.Decoder = jsontext.NewDecoder(r.source, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err := r.document(); err != nil {
		return nil, r.explain(err)
	}
	if r.count == 0 {
		return nil, fmt.Errorf("%s is %w: it has no traceEvents with a time; give a file that torch.profiler wrote", path, ErrNotTrace)
	}
	return r.file, nil
}

type reader struct {
	*jsontext.Decoder
	source *source
	*tables
	// raw is reused from event to event.
	raw rawEvent
}

func (r *reader) document() (err error) {
	switch r.PeekKind() {
	case '[':
		err = r.events()
	case '{':
		err = r.object(r.header)
	default:
		if _, err = r.ReadToken(); err == nil || errors.Is(err, io.EOF) || isSyntax(err) {
			err = ErrNotTrace
		}
	}
	if err != nil || r.count == 0 {
		return err
	}
	// Reading to the end is also what checks a gzip file's sum.
	if _, err = r.ReadToken(); err == nil {
		return errors.New("more follows the end of the trace")
	} else if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (r *reader) header(key []byte) error {
	r.source.sinceEntry = 0
	switch string(key) {
	case "traceEvents":
		return r.events()
	case "deviceProperties":
		return r.describe(&r.file.Devices)
	case "distributedInfo":
		return r.describe(&struct{ Rank **int }{&r.file.Rank})
	}
	return r.skip()
}

// describe decodes what fits the target and no more, since the events can be read without it.
func (r *reader) describe(target any) error {
	value, err := r.ReadValue()
	_ = json.Unmarshal(value, target)
	return err
}

func (r *reader) skip() error {
	_, err := r.ReadValue()
	return err
}

func (r *reader) events() error {
	if r.PeekKind() != '[' {
		return r.skip()
	}
	_, err := r.ReadToken()
	for err == nil && r.PeekKind() != ']' {
		r.source.sinceEntry = 0
		r.raw.reset()
		if err = r.object(r.field); err == nil {
			err = r.add(&r.raw)
		}
	}
	if err == nil {
		_, err = r.ReadToken()
	}
	return err
}

// object calls member, which must read the value, for each key. It skips a value that is no object.
func (r *reader) object(member func(key []byte) error) error {
	if r.PeekKind() != '{' {
		return r.skip()
	}
	if _, err := r.ReadToken(); err != nil {
		return err
	}
	for r.PeekKind() != '}' {
		key, err := r.ReadValue()
		if err != nil {
			return err
		}
		if err := member(key[1 : len(key)-1]); err != nil {
			return err
		}
	}
	_, err := r.ReadToken()
	return err
}

func (r *reader) field(key []byte) error {
	switch string(key) {
	case "ph":
		return r.keep(&r.raw.phase)
	case "cat":
		return r.keep(&r.raw.category)
	case "name":
		return r.keep(&r.raw.name)
	case "pid":
		return r.keep(&r.raw.process)
	case "tid":
		return r.keep(&r.raw.thread)
	case "ts":
		return r.keep(&r.raw.start)
	case "dur":
		return r.keep(&r.raw.duration)
	case "args":
		// Most events are Python calls, whose arguments are of no use here.
		if string(r.raw.category) != `"python_function"` {
			return r.object(r.argument)
		}
	}
	return r.skip()
}

func (r *reader) argument(key []byte) error {
	switch string(key) {
	case "correlation":
		return r.keep(&r.raw.correlation)
	case "Input Dims", "Input dims", "Input Strides", "Input type", "Concrete Inputs", "kernel_file", "kernel":
		r.raw.args = append(append(append(r.raw.args, `,"`...), key...), `":`...)
		value, err := r.ReadValue()
		r.raw.args = append(r.raw.args, value...)
		return err
	}
	return r.skip()
}

func (r *reader) keep(field *[]byte) error {
	value, err := r.ReadValue()
	*field = append((*field)[:0], value...)
	return err
}

func isSyntax(err error) bool {
	_, is := errors.AsType[*jsontext.SyntacticError](err)
	return is
}

// explain adds the place, in the inflated text, and what to do.
func (r *reader) explain(err error) error {
	path, offset, unread := r.file.Path, r.InputOffset(), r.UnreadBuffer()
	if errors.Is(err, ErrNotTrace) {
		return fmt.Errorf("%s is %w: it holds no JSON object or array; give a file that torch.profiler wrote", path, err)
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		ahead := min(max(syntax.ByteOffset-offset, 0), int64(len(unread)))
		err, offset, unread = syntax.Err, offset+ahead, unread[ahead:]
	}
	place := fmt.Sprintf("%s:%d (byte %d)", path, 1+r.source.newlines-bytes.Count(unread, newline), offset)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s: the trace is cut short; wait until the profiler has written it, or copy it again", place)
	case errors.Is(err, errManyEvents), errors.Is(err, errLargeEvent):
		return fmt.Errorf("%s: the trace is too large: %w; record fewer steps", place, err)
	}
	return fmt.Errorf("%s: the trace is damaged: %w; copy or record it again", place, err)
}
