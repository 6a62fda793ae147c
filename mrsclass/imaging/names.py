"""The features, under PyRadiomics' names, and the named sets of them."""

_FAMILIES = {
    "firstorder": """
        10Percentile 90Percentile Energy Entropy InterquartileRange Kurtosis Maximum Mean
        MeanAbsoluteDeviation Median Minimum Range RobustMeanAbsoluteDeviation RootMeanSquared
        Skewness TotalEnergy Uniformity Variance
    """,
    "shape": """
        Elongation Flatness LeastAxisLength MajorAxisLength Maximum2DDiameterColumn
        Maximum2DDiameterRow Maximum2DDiameterSlice Maximum3DDiameter MeshVolume MinorAxisLength
        Sphericity SurfaceArea SurfaceVolumeRatio VoxelVolume
    """,
    "glcm": """
        Autocorrelation ClusterProminence ClusterShade ClusterTendency Contrast Correlation
        DifferenceAverage DifferenceEntropy DifferenceVariance Id Idm Idmn Idn Imc1 Imc2
        InverseVariance JointAverage JointEnergy JointEntropy MaximumProbability SumEntropy
        SumSquares
    """,
    "glrlm": """
        GrayLevelNonUniformity GrayLevelNonUniformityNormalized GrayLevelVariance
        HighGrayLevelRunEmphasis LongRunEmphasis LongRunHighGrayLevelEmphasis
        LongRunLowGrayLevelEmphasis LowGrayLevelRunEmphasis RunEntropy RunLengthNonUniformity
        RunLengthNonUniformityNormalized RunPercentage RunVariance ShortRunEmphasis
        ShortRunHighGrayLevelEmphasis ShortRunLowGrayLevelEmphasis
    """,
    "glszm": """
        GrayLevelNonUniformity GrayLevelNonUniformityNormalized GrayLevelVariance
        HighGrayLevelZoneEmphasis LargeAreaEmphasis LargeAreaHighGrayLevelEmphasis
        LargeAreaLowGrayLevelEmphasis LowGrayLevelZoneEmphasis SizeZoneNonUniformity
        SizeZoneNonUniformityNormalized SmallAreaEmphasis SmallAreaHighGrayLevelEmphasis
        SmallAreaLowGrayLevelEmphasis ZoneEntropy ZonePercentage ZoneVariance
    """,
    "gldm": """
        DependenceEntropy DependenceNonUniformity DependenceNonUniformityNormalized
        DependenceVariance GrayLevelNonUniformity GrayLevelVariance HighGrayLevelEmphasis
        LargeDependenceEmphasis LargeDependenceHighGrayLevelEmphasis
        LargeDependenceLowGrayLevelEmphasis LowGrayLevelEmphasis SmallDependenceEmphasis
        SmallDependenceHighGrayLevelEmphasis SmallDependenceLowGrayLevelEmphasis
    """,
}

# Each measure of the multiview study, and the feature that has its textbook definition.
MULTIVIEW = {
    "multiview_Contrast": "original_glcm_Contrast",
    "multiview_Correlation": "original_glcm_Correlation",
    "multiview_Energy": "original_glcm_JointEnergy",
    "multiview_Entropy": "original_glcm_JointEntropy",
    "multiview_Homogeneity": "original_glcm_Id",
    "multiview_InverseDifferenceMoment": "original_glcm_Idm",
    "multiview_Mean": "original_firstorder_Mean",
    "multiview_Variance": "original_firstorder_Variance",
    "multiview_StandardDeviation": "original_firstorder_StandardDeviation",
    "multiview_RootMeanSquare": "original_firstorder_RootMeanSquared",
    "multiview_Skewness": "original_firstorder_Skewness",
    "multiview_Kurtosis": "original_firstorder_Kurtosis",
    "multiview_Smoothness": "original_firstorder_Smoothness",
}

_ALL = tuple(f"original_{kind}_{name}" for kind, text in _FAMILIES.items() for name in text.split())

FEATURE_SETS = {
    "all": _ALL,
    "texture": tuple(name for name in _ALL if name.startswith("original_gl")),
    "multiview": tuple(MULTIVIEW),
}
