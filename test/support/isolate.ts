// Loaded before every test file and benchmark, so that none can reach a hosted model or the user's own settings.
const THE_USERS =
  /^(ANTHROPIC_|CLAUDE_|OPENAI_|CODEX_|AWS_|GOOGLE_|CLOUD_ML_|AZURE_|GITHUB_|GH_|MILVUS_|TEMPORAL_|OTEL_|LHA_(?!BROWSER$))/;
for (const name of Object.keys(process.env)) {
  if (THE_USERS.test(name)) delete process.env[name];
}
process.env.ANTHROPIC_API_KEY = "dummy-key-for-tests";
process.env.ANTHROPIC_BASE_URL = "http://127.0.0.1:9";
for (const name of ["OPENAI", "ANTHROPIC_BEDROCK", "ANTHROPIC_VERTEX", "ANTHROPIC_FOUNDRY"])
  process.env[`${name}_BASE_URL`] = "http://127.0.0.1:9";
process.env.GITHUB_API_URL = "http://127.0.0.1:9";
process.env.ANTHROPIC_CONFIG_DIR = "/nonexistent";
