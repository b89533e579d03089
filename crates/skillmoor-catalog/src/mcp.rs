use std::{sync::atomic::Ordering, time::Duration};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
        ToolAnnotations,
    },
    service::{RequestContext, ServerInitializeError},
};

use crate::{
    CatalogError, ToolDefinition, Tools,
    tools::{RUN_SCRIPT, SKILL},
};

/// Clients cut a server's instructions, some at about 2,000 characters.
const INSTRUCTIONS_BUDGET: usize = 1900;

const POLL: Duration = Duration::from_millis(100);

struct Server(Tools);

impl Tools {
    /// Serves over MCP on stdin and stdout until the client leaves. It blocks, on a runtime of its own.
    pub fn serve_stdio(self) -> Result<(), CatalogError> {
        let (runtime, stop) = (
            tokio::runtime::Builder::new_current_thread().enable_time().build()?,
            self.stop.clone(),
        );
        let session = async {
            match Server(self).serve(rmcp::transport::stdio()).await {
                Ok(session) => session
                    .waiting()
                    .await
                    .map(drop)
                    .map_err(|error| CatalogError::Session(error.to_string())),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(CatalogError::Session(error.to_string())),
            }
        };
        let ending = runtime.block_on(async {
            let mut session = std::pin::pin!(session);
            while !stop.load(Ordering::Relaxed) {
                if let Ok(ending) = tokio::time::timeout(POLL, &mut session).await {
                    return ending;
                }
            }
            Ok(())
        });
        // Scripts have process groups of their own, and would outlive us. A read of stdin never ends by itself.
        stop.store(true, Ordering::Relaxed);
        runtime.shutdown_timeout(5 * POLL);
        ending
    }
}

// Some clients show a model no instructions, and some no tool until it is searched for, so the summaries are in both.
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let summaries = self.0.catalog.summaries_within(INSTRUCTIONS_BUDGET);
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("skillmoor", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!(
                "When a task fits one of these, first load it with the `{SKILL}` tool.\n{summaries}"
            ))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |ToolDefinition { name, description, input_schema }| {
            let description = if name == SKILL {
                format!("{description}\n{}", self.0.catalog.summaries())
            } else {
                description
            };
            let mut tool = Tool::new(name, description, rmcp::model::object(input_schema));
            tool.annotations = Some(ToolAnnotations::new().read_only(name != RUN_SCRIPT));
            tool
        };
        Ok(ListToolsResult::with_all_items(self.0.definitions().into_iter().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tools = self.0.clone();
        let call = tokio::task::spawn_blocking(move || {
            tools.call(&request.name, &request.arguments.unwrap_or_default().into())
        });
        Ok(match call.await.map_err(|error| ErrorData::internal_error(error.to_string(), None))? {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
        }
        .into())
    }
}
