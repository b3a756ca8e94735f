// Package servingtest is an inference server with known delays, for tests and benchmarks.
// It speaks the protocol and computes nothing.
package servingtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// Model is the one model that a Server lists.
const Model = "stand-in"

// Request is the part of a completion request that a Server reads.
type Request struct {
	Prompt    any `json:"prompt"`
	MaxTokens int `json:"max_tokens"`
}

// Server sends each reply's first token TTFT after its request came, and the others TPOT apart.
type Server struct {
	TTFT, TPOT time.Duration
	// Key, if set, is the bearer token that every route but /health needs.
	Key string
	// Before sees the nth completion request, from 1 on, and answers in the server's place if it returns true.
	Before func(n int, w http.ResponseWriter, r Request) bool
	// StopProfile is called for /stop_profile. Without it the server has no profiler.
	StopProfile func()

	count atomic.Int64
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch path := r.URL.Path; {
	case path == "/health":
	case s.Key != "" && r.Header.Get("Authorization") != "Bearer "+s.Key:
		http.Error(w, "no such key: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	case path == "/v1/models":
		fmt.Fprintf(w, `{"data": [{"id": %q}]}`, Model)
	case path == "/v1/completions":
		s.complete(w, r)
	case path == "/start_profile" && s.StopProfile != nil:
	case path == "/stop_profile" && s.StopProfile != nil:
		s.StopProfile()
	default:
		http.NotFound(w, r)
	}
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	var request Request
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if s.Before != nil && s.Before(int(s.count.Add(1)), w, request) {
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for i := range request.MaxTokens {
		select {
		case <-r.Context().Done():
			return
		case <-time.After(time.Until(start.Add(s.TTFT + time.Duration(i)*s.TPOT))):
		}
		fmt.Fprint(w, "data: {\"choices\": [{\"text\": \" a\"}]}\n\n")
		_ = http.NewResponseController(w).Flush() // A client that has gone ends the context.
	}
	ids, _ := request.Prompt.([]any)
	text, _ := request.Prompt.(string)
	fmt.Fprintf(w, "data: {\"choices\": [], \"usage\": {\"prompt_tokens\": %d, \"completion_tokens\": %d}}\n\ndata: [DONE]\n\n",
		len(ids)+len(strings.Fields(text)), request.MaxTokens)
}
