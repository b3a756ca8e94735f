package kernel

import (
	"cmp"

	"ako/bench/kernel/protocol"
	"ako/bench/stats"
)

const (
	// While checking, memory is given back once a process holds a tenth of the device: float64 needs room.
	heavyShare = 10
	fullShare  = 0.8
	// The slots of one batch take up to this much.
	gpuSlotBytes = 1536 << 20
	cpuSlotBytes = 256 << 20
	// leakShare bounds the judge's shared memory, which only its end gives back, to a share of the device's.
	leakShare = 8
	// contextBytes is about what a process takes before it has made a tensor.
	contextBytes = 800 << 20
)

// room says whether the sides have to give their memory back after each block.
type room int

const (
	// roomSoFar turns into roomShort once a side is seen to hold much.
	roomSoFar room = iota
	roomShort
	// roomSettled holds while timing, which a change of ways would disturb.
	roomSettled
)

// memoryPlan decides how many slots and processes fit the device.
type memoryPlan struct {
	device  protocol.Device
	problem *protocol.Prepared
	room    room
	// used is the most that was seen in use on the device.
	used int64
}

func (m *memoryPlan) crowded() bool { return m.room == roomShort }

func (m *memoryPlan) note(side *side, now protocol.Memory) {
	side.heldMemory, m.used = max(side.heldMemory, now.Held), max(m.used, now.Used)
	if m.room == roomSoFar && m.footprint(side)*heavyShare > m.free() {
		m.room = roomShort
	}
}

// free is what the measurement's own contexts and other programs leave for tensors.
func (m *memoryPlan) free() int64 { return m.device.Memory - m.device.Taken }

func (m *memoryPlan) footprint(side *side) int64 {
	return max(side.heldMemory, m.problem.CallBytes+m.problem.ModelBytes)
}

// shared is the size of the judge's slots and weights.
func (m *memoryPlan) shared() int64 {
	return int64(m.slots())*m.problem.CallBytes + m.problem.ModelBytes
}

// settle estimates whether all sides fit at once while they are timed. Giving memory back makes times less steady.
func (m *memoryPlan) settle(judge, candidate, best *side) {
	needed := m.shared() + m.footprint(judge) + m.footprint(candidate)
	if best != nil {
		needed += max(m.footprint(candidate), m.footprint(judge)-m.problem.CallBytes)
	}
	if !m.crowded() || float64(needed) <= fullShare*float64(m.free()) {
		m.room = roomSettled
	}
}

// slots returns how many calls can have their inputs ready at once.
func (m *memoryPlan) slots() int {
	room := min(gpuSlotBytes, m.free()/32)
	if m.device.Kind == "cpu" {
		room = cpuSlotBytes
	}
	return int(min(max(room/max(m.problem.CallBytes, 1), 1), mostCallsPerBlock))
}

// pairsAtOnce returns how many fresh processes of each side fit beside the judge.
func (m *memoryPlan) pairsAtOnce(candidate, best *side) int {
	each := max(m.footprint(candidate), m.footprint(cmp.Or(best, candidate))) + contextBytes
	if 2*stats.WavePairs*each > m.device.Memory-m.used {
		return 1
	}
	return stats.WavePairs
}

// sharedMemory is at least what a judge has allocated for slots and weights.
type sharedMemory struct {
	bytes int64
	// firstSlot is the size of the one slot that checks use, which serves for any smaller workload too.
	firstSlot int64
}

func (m *sharedMemory) add(w *workload) {
	call := w.problem.CallBytes
	if m.bytes += w.problem.ModelBytes; call > m.firstSlot {
		m.bytes, m.firstSlot = m.bytes+call, call
	}
	if w.isTimed() {
		m.bytes += int64(w.memory.slots()-1) * call
	}
}
