"""The edge observer: which pairs are edges, given reports that err both ways?"""
