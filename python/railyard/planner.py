"""Railyard's decisions, with no GPU and no job: <railyard/planner.hpp>."""

from ._planner import Connection, Plan, Rail, Route

__all__ = ["Connection", "Plan", "Rail", "Route"]
