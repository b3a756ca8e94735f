// Package events streams a PyTorch profiler trace into compact tables.
//
// It holds a few dozen bytes for each event and one copy of each text, never the
// document. It interprets nothing but categories; a file that is damaged is refused whole.
package events

import (
	"iter"

	"ako/bench/trace/roofline"
)

// Event is something that took time. Times are nanoseconds.
type Event struct {
	Start, End int64
	// Correlation ties GPU work to the call that launched it, or is NoCorrelation.
	Correlation int64
	// Name and Args are indexes in the File's tables; equal indexes mean equal values.
	Name, Args int32
	// Thread is an index in File.Threads. For GPU work the process is the device and the thread the stream.
	Thread   int32
	Category uint16
	Kind     Kind
}

// NoCorrelation stands where an event has none that can be read.
const NoCorrelation = -1

// Duration is in nanoseconds.
func (e Event) Duration() int64 { return e.End - e.Start }

// Kind is what an event's category says it is.
type Kind uint8

// The kinds. Those from Kernel on ran on the GPU.
const (
	Other Kind = iota
	Operator
	Annotation
	Frame
	// APICall is a call of the GPU's runtime or driver.
	APICall
	Kernel
	Memcpy
	Memset
)

// kinds is by category in lower case, old spellings included.
var kinds = map[string]Kind{
	"cpu_op": Operator, "operator": Operator, "user_annotation": Annotation, "python_function": Frame,
	"cuda_runtime": APICall, "cuda_driver": APICall, "hip_runtime": APICall, "runtime": APICall,
	"kernel": Kernel, "gpu_memcpy": Memcpy, "memcpy": Memcpy, "gpu_memset": Memset, "memset": Memset,
}

// Thread is a row of the trace.
type Thread struct{ Process, ID string }

// Args is what an event's arguments say of an operator or a launch.
type Args struct {
	// Call has no name.
	roofline.Call
	// KernelFile is the source that Inductor generated for an operator.
	KernelFile string
	// Kernel is what an API call launched, which ROCm records and CUDA does not.
	Kernel string
}

// Device is an entry of the trace's deviceProperties.
type Device struct {
	ID           int    `json:"id"`
	Name         string `json:"name"`
	MemoryBytes  int64  `json:"totalGlobalMem"`
	ComputeMajor int    `json:"computeMajor"`
	ComputeMinor int    `json:"computeMinor"`
	Processors   int    `json:"numSms"`
}

// File is one trace. Its events are in the order of the file.
type File struct {
	Path string
	// Rank is nil where the trace does not give one.
	Rank    *int
	Devices []Device

	Operators, Annotations, Frames, APICalls, GPU, Others []Event

	Names, Categories []string
	Threads           []Thread
	// Args starts with the empty value.
	Args []Args
}

// Name returns an event's name.
func (f *File) Name(e Event) string { return f.Names[e.Name] }

// All yields every event, in no order of time.
func (f *File) All() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for _, list := range [][]Event{f.Operators, f.Annotations, f.Frames, f.APICalls, f.GPU, f.Others} {
			for _, e := range list {
				if !yield(e) {
					return
				}
			}
		}
	}
}

func (f *File) listOf(kind Kind) *[]Event {
	switch kind {
	case Other:
		return &f.Others
	case Operator:
		return &f.Operators
	case Annotation:
		return &f.Annotations
	case Frame:
		return &f.Frames
	case APICall:
		return &f.APICalls
	}
	return &f.GPU
}
