"""Pictures, videos, reports and the browser viewer."""
