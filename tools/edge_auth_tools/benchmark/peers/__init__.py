"""What a capable person would build from common libraries. No peer uses any code of the product."""
