package load

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
)

// Token ids come from a range that lies above the special tokens and within the vocabulary of common models.
const firstID, idCount = 1000, 29000

// words are one token each in common vocabularies.
var words = strings.Fields(`the of and to in is that for it as with was on be by at not this are but from or have an they
	which one you had all we can her has there been if more when will would who so no time new some could these two may
	first then do any like my now over such our man me even most made after also did many before must through back years
	where much your way well down should because each just those people how too little state good very make world still`)

// dialect is the form of request that a server takes.
type dialect struct{ chat, tokenIDs, ignoreEOS bool }

// dialects are in order of preference.
var dialects = []dialect{
	{tokenIDs: true, ignoreEOS: true}, {ignoreEOS: true}, {tokenIDs: true}, {}, {chat: true, ignoreEOS: true}, {chat: true},
}

func (d dialect) path() string {
	if d.chat {
		return "/v1/chat/completions"
	}
	return "/v1/completions"
}

// Form says how the prompts are sent.
func (c *Client) Form() string {
	switch {
	case c.dialect.tokenIDs:
		return "token_ids"
	case c.dialect.chat:
		return "chat"
	}
	return "text"
}

// body returns the client's nth request.
func (c *Client) body(d dialect, n uint64, r request) []byte {
	body := map[string]any{
		"model": c.Model, "max_tokens": r.outputLen, "temperature": 0,
		"stream": true, "stream_options": map[string]bool{"include_usage": true},
	}
	if d.ignoreEOS {
		body["ignore_eos"] = true
	}
	switch {
	case d.tokenIDs:
		ids := draw(c.Seed, n, r.inputLen, idCount)
		for i := range ids {
			ids[i] += firstID
		}
		body["prompt"] = ids
	case d.chat:
		body["messages"] = []map[string]string{{"role": "user", "content": text(c.Seed, n, r.inputLen)}}
	default:
		body["prompt"] = text(c.Seed, n, r.inputLen)
	}
	encoded, _ := json.Marshal(body) // It holds nothing that can fail.
	return encoded
}

func text(seed, n uint64, length int) string {
	chosen := make([]string, length)
	for i, index := range draw(seed, n, length, uint64(len(words))) {
		chosen[i] = words[index]
	}
	return strings.Join(chosen, " ")
}

// draw returns length numbers below count. They start with the digits of a counter, lowest
// first, so that prompts part as early as they can and a prefix cache finds nothing.
func draw(seed, n uint64, length int, count uint64) []uint64 {
	const counterDigits = 3
	counter := uint64(rand.New(rand.NewPCG(seed, 0)).Uint32()) + n
	random := rand.New(rand.NewPCG(seed, n+1))
	numbers := make([]uint64, length)
	for i := range numbers {
		if i < counterDigits {
			numbers[i], counter = counter%count, counter/count
		} else {
			numbers[i] = random.Uint64N(count)
		}
	}
	return numbers
}
