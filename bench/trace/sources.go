package trace

import (
	"context"
	"slices"

	"ako/bench/trace/source"
)

// minorSharePct is the share of the time below which a kernel is not worth reading all installed Python for.
const minorSharePct = 1

// FindSources gives each kernel of the report its Source, in every ranking.
func (r *Report) FindSources(ctx context.Context, finder *source.Finder) error {
	byName := map[string]*source.Finding{}
	for _, kernel := range r.Kernels {
		byName[kernel.Name] = new(finder.Find(ctx, source.Kernel{Name: kernel.Name, File: kernel.File, Frames: kernel.Frames, Minor: kernel.SharePct < minorSharePct}))
	}
	rankings := [][]Kernel{r.Kernels}
	for _, stage := range r.Stages {
		rankings = append(rankings, stage.Kernels)
	}
	if r.Outside != nil {
		rankings = append(rankings, r.Outside.Kernels)
	}
	for _, kernels := range rankings {
		for i := range kernels {
			kernels[i].Source = byName[kernels[i].Name]
		}
	}
	return ctx.Err()
}

// AddSourcesToGap gives the gap analysis of all ranks the sources that were found, as Magpie's --find-kernel-sources does.
func (r *Report) AddSourcesToGap() {
	for i, row := range r.Gap.TopKernels {
		if at := slices.IndexFunc(r.Kernels, func(k Kernel) bool { return k.Name == row.Name }); at >= 0 {
			r.Gap.TopKernels[i].Source = r.Kernels[at].Source
		}
	}
}
