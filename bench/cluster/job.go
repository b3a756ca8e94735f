package cluster

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Job is one piece of work for a node.
type Job struct {
	// Name is how messages speak of it.
	Name string
	// Kind picks the Handler on the node, and Input reaches that as JSON.
	Kind  string
	Input any
	// Home, if not empty, is the folder that receives what the job leaves in its Outbox.
	Home string
	// Accept may turn a reply down, which sends the job to another node. It may be nil.
	Accept func(Reply) error
}

// Reply is what a job's Handler returned.
type Reply struct {
	Node  string `json:"-"`
	Value json.RawMessage
	Error string
}

// Decode returns the handler's error, or else fills in its value.
func (r Reply) Decode(value any) error {
	if r.Error != "" {
		return errors.New(r.Error)
	}
	return json.Unmarshal(r.Value, value)
}

// rootMark stands for the folder in which a node keeps the files, until that is known.
const rootMark = "/ako-job-root"

// There returns what a job's Input must say to mean the node's copy of a path here.
// Relative paths need none of this, as a job runs in the copy of the current folder.
func There(absolute string) string { return rootMark + absolute }

// order is the first line that a job reads.
type order struct {
	Kind, Dir string
	Input     any
}

// event is a line that a job writes. Reply is the last.
type event struct {
	Stage  string `json:",omitempty"`
	Output []byte `json:",omitempty"`
	Outbox []byte `json:",omitempty"`
	Reply  *Reply `json:",omitempty"`
}

// attempt gives the seat back. An error is the cluster's fault.
func (c *Cluster) attempt(ctx context.Context, s seat, job Job) (Reply, error) {
	defer c.drop(ctx, s)
	dir, err := os.Getwd()
	if err != nil {
		return Reply{}, err
	}
	line, err := json.Marshal(order{job.Kind, There(dir), job.Input})
	if err != nil {
		return Reply{}, err
	}
	outbox, err := os.Create(filepath.Join(c.driver.folder, s.id))
	if err != nil {
		return Reply{}, err
	}
	defer os.Remove(outbox.Name())
	defer outbox.Close()

	var reply Reply
	// Ctrl-C cuts neither start nor stop short, so that they come in that order.
	steady := context.WithoutCancel(ctx)
	if err = c.driver.call(steady, "start", args{"seat": s.id, "order": string(line) + "\n", "env": c.env}, nil); err == nil {
		reply, err = c.follow(ctx, s, job.Name, outbox)
	}
	// A reply counts only from a node that outlives it: one that is going down makes sound kernels crash.
	if err = cmp.Or(err, c.driver.call(steady, "stop", args{"seat": s.id}, nil)); err != nil {
		return Reply{}, err
	}
	if reply.Node = s.node.String(); job.Home != "" {
		if err := unpack(outbox.Name(), job.Home); err != nil {
			reply.Error = fmt.Sprintf("cannot keep the job's files: %v", err)
		}
	}
	return reply, nil
}

// follow passes a job's events on until it replies.
func (c *Cluster) follow(ctx context.Context, s seat, name string, outbox io.Writer) (Reply, error) {
	lines := bufio.NewReader(&jobOutput{ctx: ctx, driver: c.driver, seat: s.id})
	// The first line that is no event is the shell's or the runtime's word on why the job died.
	var complaint string
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return Reply{}, errors.New(cmp.Or(complaint, "the job was killed"))
		} else if err != nil {
			return Reply{}, err
		}
		var e event
		switch {
		case json.Unmarshal(line, &e) != nil:
			complaint = cmp.Or(complaint, string(bytes.TrimSpace(line)))
		case e.Reply != nil:
			return *e.Reply, nil
		case e.Stage != "":
			c.progress(fmt.Sprintf("%s, on %s: %s", name, s.node, e.Stage))
		case e.Output != nil && c.options.Output != nil:
			c.mutex.Lock()
			_, _ = c.options.Output.Write(e.Output)
			c.mutex.Unlock()
		default:
			if _, err := outbox.Write(e.Outbox); err != nil {
				return Reply{}, err
			}
		}
	}
}

// jobOutput reads what a job writes on its node.
type jobOutput struct {
	ctx    context.Context
	driver *driver
	seat   string
	unread []byte
}

func (o *jobOutput) Read(buffer []byte) (int, error) {
	for len(o.unread) == 0 {
		if err := o.driver.call(o.ctx, "read", args{"seat": o.seat}, &o.unread); err != nil {
			return 0, err
		}
		if o.unread == nil {
			return 0, io.EOF
		}
	}
	n := copy(buffer, o.unread)
	o.unread = o.unread[n:]
	return n, nil
}
