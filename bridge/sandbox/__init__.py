"""Simulated Denodo and Purview servers. They share no logic with the rest of the bridge."""
