package render

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ako/bench/profile"
	"ako/bench/trace"
	"ako/bench/trace/roofline"
)

const (
	missing   = "-"
	nameWidth = 72
)

func duration(us float64) string {
	unit := "us"
	for _, larger := range []string{"ms", "s"} {
		if us >= 999.5 {
			us, unit = us/1e3, larger
		}
	}
	if us >= 999.5 {
		return fmt.Sprintf("%.0f %s", us, unit)
	}
	return fmt.Sprintf("%.3g %s", us, unit)
}

func percent(value float64) string {
	if value < 9.95 {
		return fmt.Sprintf("%.1f%%", value)
	}
	return fmt.Sprintf("%.0f%%", value)
}

func speedup(ratio *float64) string {
	if ratio == nil {
		return missing
	}
	return fmt.Sprintf("%.2fx", *ratio)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func shorten(text string) string {
	runes := []rune(oneLine(text))
	if len(runes) > nameWidth {
		return string(runes[:nameWidth-1]) + "…"
	}
	return string(runes)
}

// operationName gives the sizes that matter for a product or an attention, and otherwise the first shapes.
func operationName(o trace.Operation) string {
	if o.Dims == nil && strings.HasPrefix(o.Name, "(") && len(o.Kernels) == 1 {
		return o.Name + " " + profile.ShortName(o.Kernels[0])
	}
	words := []string{o.Name}
	if o.Roofline != nil && o.Category == roofline.GEMM {
		for _, p := range o.Roofline.Params[:len(o.Roofline.Params)-1] {
			words = append(words, fmt.Sprintf("%s=%v", p.Name, p.Value))
		}
		return shorten(strings.Join(append(words, strings.TrimPrefix(o.Roofline.Spec, "matrix_")), " "))
	}
	var shapes []json.RawMessage
	_ = json.Unmarshal(o.Dims, &shapes) // Without shapes, the name stands alone.
	for _, shape := range shapes {
		if text := string(shape); text != "[]" && !slices.Contains(words, text) && len(words) <= 2 {
			words = append(words, text)
		}
	}
	return shorten(strings.Join(words, " "))
}
