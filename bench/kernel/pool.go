package kernel

import (
	"context"
	"io"
	"slices"
	"sync"

	"ako/bench/kernel/protocol"
)

const (
	// An idle process keeps its context, and up to this much in its allocator.
	idleCacheBytes = 512 << 20
	// Idle processes take up to half of the device, and the judge's workloads a quarter.
	idleShare, keptShare = 2, 4
	// A kept workload is about this many calls' worth of draws and answers.
	keptCalls = 4
)

// pool keeps the processes of one session for the next, since a device's context takes half a second to make.
// The sessions have one problem, seed and settings, and take turns.
type pool struct {
	mutex sync.Mutex
	idle  []*member
	// exclusive lends a kernel no process that has held another, and shared notes that one was lent.
	exclusive, shared bool

	device protocol.Device
	// recipes has the size of the shared weights of each workload that the judge has made. Only its end frees them.
	recipes map[string]int64
	// sizes has the memory that it takes to keep each workload, and largest the most of that.
	sizes   []keptWorkload
	largest int64
}

type keptWorkload struct {
	name     string
	bytes    int64
	inTrials bool
}

// member is a process of the pool.
type member struct {
	process
	host          *protocol.Host
	judge, prints bool
	// held lists the entry files of the kernels that it has loaded.
	held []string
	// timedIn is the workload on which it served last. A comparison needs other processes for each wave.
	timedIn *workload
}

func (m *member) heldOnly(path string) bool { return len(m.held) == 1 && m.held[0] == path }

// lend gives a side a process, which returns to the pool when it is closed.
func (p *pool) lend(ctx context.Context, s *Session, side *side, output io.Writer) error {
	m := p.take(s, side, output != nil)
	if m == nil {
		forked, err := s.fork(ctx, output)
		if err != nil {
			return err
		}
		m = &member{process: forked, judge: side.role == roleReference, prints: output != nil}
	}
	side.process, side.loaded = &loan{member: m, session: s, side: side}, m.judge && len(m.held) > 0
	return nil
}

// take prefers a process that has held only this kernel. Only a candidate gets one that has held others,
// and none of the best's.
func (p *pool) take(s *Session, side *side, prints bool) *member {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	own := func(m *member) bool { return m.heldOnly(side.source.Path()) }
	unused := func(m *member) bool { return len(m.held) == 0 }
	others := func(m *member) bool {
		return side.role == roleCandidate && !p.exclusive && (s.job.Best == nil || !m.heldOnly(s.job.Best.Source.Path()))
	}
	for _, suits := range []func(*member) bool{own, unused, others} {
		i := slices.IndexFunc(p.idle, func(m *member) bool {
			return m.judge == (side.role == roleReference) && m.prints == prints && (m.judge || s.latest == nil || m.timedIn != s.latest) && suits(m)
		})
		if i >= 0 {
			m := p.idle[i]
			p.idle, p.shared = slices.Delete(p.idle, i, i+1), p.shared || !own(m) && !unused(m)
			return m
		}
	}
	return nil
}

// hasRoom reports whether a side's process may stay when it is done.
func (p *pool) hasRoom(side *side) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if side.role == roleReference {
		return !p.judgeIsFull()
	}
	return len(p.idle) < 2 || int64(len(p.idle))*(contextBytes+idleCacheBytes)*idleShare < p.free() && p.largest*heavyShare < p.free()
}

func (p *pool) put(m *member) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	m.Pause()
	p.idle = append(p.idle, m)
}

// drop ends the idle processes that are picked.
func (p *pool) drop(picked func(*member) bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(m *member) bool {
		if !picked(m) {
			return false
		}
		m.Close()
		return true
	})
}

func everyMember(*member) bool { return true }

// judgeOpened starts over, since idle processes are attached to the memory of the judge before.
func (p *pool) judgeOpened(device protocol.Device) {
	p.drop(everyMember)
	p.device, p.recipes = device, map[string]int64{}
}

func (p *pool) free() int64 { return p.device.Memory - p.device.Taken }

// keptBeside names the workloads that the judge has room to keep beside this one. Without a pool it keeps none.
// They are the first that fit: workloads take turns, so the latest ones would be gone before they are needed again.
func (p *pool) keptBeside(name string) []string {
	if p == nil {
		return nil
	}
	names, room := []string{}, p.free()/keptShare
	if slices.ContainsFunc(p.sizes, func(w keptWorkload) bool { return w.name == name && w.bytes > room }) {
		return names
	}
	for _, w := range p.sizes {
		if w.inTrials && w.bytes <= room {
			names, room = append(names, w.name), room-w.bytes
		}
	}
	return names
}

func (p *pool) notePrepared(w *workload) {
	if p == nil {
		return
	}
	p.recipes[string(w.problem.Recipe)] = w.problem.ModelBytes
	size := keptWorkload{w.Name, keptCalls*w.problem.CallBytes + w.problem.ModelBytes, !w.isLargeCheck()}
	if p.largest = max(p.largest, size.bytes); !slices.ContainsFunc(p.sizes, func(w keptWorkload) bool { return w.name == size.name }) {
		p.sizes = append(p.sizes, size)
	}
}

// judgeIsFull reports whether the judge holds so many weights that a new one should take over.
func (p *pool) judgeIsFull() bool {
	var shared int64
	for _, size := range p.recipes {
		shared += size
	}
	return len(p.recipes) > 1 && shared*leakShare > p.free()
}
