package workflow

import "braidrun/pkg/workflow/diag"

// Knowledge searches the knowledge base.
type Knowledge struct {
	Place
	Query Template `key:"query" is:"required text" doc:"What to look for"`
	TopK  int      `key:"top_k" default:"5" min:"1" max:"100" doc:"The most passages"`
	Tags  []Name   `key:"tags" doc:"Search only sources with one of these tags"`
}

// Describe implements Kind.
func (k *Knowledge) Describe(u *Uses) {
	u.Searches = true
	u.Read(k.Query)
}

// KnowledgeBase is a search index over files and outputs.
type KnowledgeBase struct {
	Place
	Enabled           bool          `key:"enabled" default:"true" doc:"Set to false, there is no index"`
	StorageDir        string        `key:"storage_dir" doc:"Where embeddings are cached; by default in the state folder"`
	EmbeddingProvider Name          `key:"embedding_provider" default:"openai" doc:"openai or ollama"`
	EmbeddingModel    string        `key:"embedding_model" doc:"Search by this model's embeddings. With neither key set, search ranks by keywords"`
	ChunkSize         int           `key:"chunk_size" default:"1000" min:"1" doc:"Characters in a passage"`
	ChunkOverlap      int           `key:"chunk_overlap" default:"200" min:"0" doc:"Characters that neighbouring passages share"`
	MaxDocuments      int           `key:"max_indexed_documents" min:"0" doc:"The most documents; 0 is no cap"`
	MaxChunks         int           `key:"max_total_chunks" min:"0" doc:"The most passages; 0 is no cap"`
	AutoIndexOutputs  bool          `key:"auto_index_outputs" default:"true" doc:"A step also finds the outputs of the steps before it"`
	AutoInjectTools   bool          `key:"auto_inject_rag_tools" default:"true" doc:"Give every agent the search tools"`
	SourceFiles       []*SourceFile `key:"source_files" doc:"The files to index"`
}

// SourceFile names documents of the knowledge base.
type SourceFile struct {
	Path Name   `key:"path" is:"required text" doc:"A text file, a document, a folder or a glob, beside the workflow file"`
	Tags string `key:"tags" doc:"Comma-separated labels"`

	// Dir is the workflow file's folder, and Missing is set if Path names no file. The parser sets both.
	Dir     string
	Missing bool
}

// Check reports settings that cannot work.
func (k *KnowledgeBase) Check(r diag.Reporter) {
	if k.ChunkOverlap >= k.ChunkSize {
		r.Errorf(k.At("chunk_overlap"), diag.Conflict, "chunk_overlap (%d) must be below chunk_size (%d)", k.ChunkOverlap, k.ChunkSize)
	}
	if k.Enabled {
		Among(r, "an embedding provider", k.EmbeddingProvider, []string{"openai", "ollama"})
		Unique(r, "source file", k.SourceFiles, func(f *SourceFile) Name { return f.Path })
	}
}

// Embeds reports whether searches go by embeddings, and not by keywords.
func (k *KnowledgeBase) Embeds() bool { return k.EmbeddingModel != "" || k.Has("embedding_provider") }

// Searchable reports whether the workflow has a knowledge base that is on.
func (w *Workflow) Searchable() bool { return w.KnowledgeBase != nil && w.KnowledgeBase.Enabled }
