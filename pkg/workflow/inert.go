package workflow

// InertSettings are an agent's keys for parts of the reference engine that braidrun does not have:
// response caches, checkpoints, tracing and the browser.
type InertSettings struct {
	Name                        string `key:"name" is:"inert"`
	AgentName                   string `key:"agent_name" is:"inert"`
	StrategyName                string `key:"strategy_name" is:"inert"`
	CachePolicy                 string `key:"cache_policy" is:"inert"`
	FileCacheStorage            string `key:"file_cache_storage" is:"inert"`
	RedisClientURL              string `key:"redis_client_url" is:"inert"`
	RedisCachePrefix            string `key:"redis_cache_prefix" is:"inert"`
	RedisDuration               string `key:"redis_duration" is:"inert"`
	PersistenceStorageType      string `key:"persistence_storage_type" is:"inert"`
	PersistenceNamespace        string `key:"persistence_namespace" is:"inert"`
	PersistenceCollectionPrefix string `key:"persistence_collection_prefix" is:"inert"`
	PersistenceStorageRoot      string `key:"persistence_storage_root" is:"inert"`
	SQLDialect                  string `key:"sql_dialect" is:"inert"`
	SQLJDBCURL                  string `key:"sql_jdbc_url" is:"inert"`
	SQLDatabasePath             string `key:"sql_database_path" is:"inert"`
	SQLUsername                 string `key:"sql_username" is:"inert"`
	SQLPassword                 string `key:"sql_password" is:"inert"`
	SQLTableName                string `key:"sql_table_name" is:"inert"`
	MongoConnectionString       string `key:"mongo_connection_string" is:"inert"`
	MongoDBName                 string `key:"mongo_db_name" is:"inert"`
	MongoCollectionPrefix       string `key:"mongo_collection_prefix" is:"inert"`
	MongoDocumentCollection     string `key:"mongo_document_collection" is:"inert"`
	LangfuseURL                 string `key:"langfuse_url" is:"inert"`
	LangfusePublicKey           string `key:"langfuse_public_key" is:"inert"`
	LangfuseSecretKey           string `key:"langfuse_secret_key" is:"inert"`
	ClawhubBaseURL              string `key:"clawhub_base_url" is:"inert"`
	ClawhubCacheDir             string `key:"clawhub_cache_dir" is:"inert"`
	PlaywrightUserAgent         string `key:"PLAYWRIGHT_USER_AGENT" is:"inert"`
	ReasoningInterval           Number `key:"reasoning_interval" is:"inert"`
	NumChoices                  Number `key:"num_choices" is:"inert"`
	MemoryCacheMaxEntries       Number `key:"memory_cache_max_entries" is:"inert"`
	MaxFiles                    Number `key:"max_files" is:"inert"`
	ShowReasoning               bool   `key:"show_reasoning" is:"inert"`
	DisableCacheForStreaming    bool   `key:"disable_cache_for_streaming" is:"inert"`
	EnablePersistence           bool   `key:"enable_persistence" is:"inert"`
	EnableLangfuseTracing       bool   `key:"enable_langfuse_tracing" is:"inert"`
	HooksEnabled                bool   `key:"hooks_enabled" is:"inert"`
	PlaywrightHeadless          bool   `key:"PLAYWRIGHT_HEADLESS" is:"inert"`
	PlaywrightArgs              []Name `key:"PLAYWRIGHT_ARGS" is:"inert"`
}
