package kernel

import (
	"context"
	"errors"

	"ako/bench"
	"ako/bench/codegen"
	"ako/bench/kernel/protocol"
	"ako/bench/profile"
)

var errNoCodeOnCPU = errors.New("the solution runs on the CPU, so there is no generated GPU code to show; " +
	"--code needs an NVIDIA or AMD GPU, and `ako doctor` says whether PyTorch sees one")

// Code returns the generated code of the kernels that one call of the candidate launches, on the named workload
// or else the first that is timed.
func Code(ctx context.Context, job bench.Job, workload string, request codegen.Request) (listing codegen.Listing, err error) {
	located, host, notes, err := locateCode(ctx, job, workload)
	if err != nil {
		return listing, err
	}
	listing = codegen.Read(ctx, located, request)
	listing.Device, listing.Notes = host.Device.Name, append(notes, listing.Notes...)
	return listing, ctx.Err()
}

// locateCode holds the device only for the call, and not while the code is read.
func locateCode(ctx context.Context, job bench.Job, workload string) (located codegen.Located, host protocol.Host, notes []string, err error) {
	session, err := Open(job, bench.Events{})
	if err != nil {
		return located, host, nil, err
	}
	defer session.Close()
	loaded, err := session.ForProfile(ctx, workload)
	if err != nil {
		return located, host, nil, err
	}
	if host = loaded.Host(); host.Device.Kind == "cpu" {
		return located, host, nil, errNoCodeOnCPU
	}
	if name, of := loaded.Workload(); of > 1 {
		notes = append(notes, profile.NoteWorkload(name, of))
	}
	side := loaded.w.candidate
	located, err = ask(ctx, side, protocol.LocateCode, protocol.SlotArgs{Slot: loaded.slot}, side.watched(loaded.w.allowance(side, 3)))
	return located, host, notes, err
}
